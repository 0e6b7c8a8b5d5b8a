#pragma once

#include "core/stages/partitions/pkey_tables.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

/// The port that a request came from, in the view that answers it. A scan keeps its copy, and so
/// goes on in one view whatever is published meanwhile.
struct Requester {
  std::shared_ptr<const SubnetView> view;
  PortIndex port = no_port;

  const Subnet& subnet() const { return *view->subnet; }
  const Topology& topology() const { return view->topology(); }
  /// Whether it may learn of a port. A switch's ports are seen where its port 0 is.
  bool sees(PortIndex other) const {
    return view->pkeys->visible(port, topology().end_port_of(other));
  }
  bool is_in(PKey partition) const { return view->pkeys->is_member(port, partition); }
};

}  // namespace weft
