#pragma once

#include <set>

#include "core/base/source_text.hpp"
#include "core/fabric/topology/port_id.hpp"
#include "core/fabric/topology/subnet.hpp"

namespace weft {

/// The links and switches that the operator has taken out of the routes. They stay up.
struct Drains {
  /// The two ends that each link had when it was drained. Whatever is cabled to either is drained.
  std::map<PortId, PortId> links;
  /// By node GUID.
  std::set<Guid> switches;

  /// Whether a port's link is drained, by itself or with a switch.
  bool covers(const Topology& topology, PortIndex port) const;
  /// Makes drained links unusable, except where there is no way round. So a drained switch keeps
  /// one link, which carries only its own traffic, and can be managed in-band.
  void apply(Subnet& subnet) const;
  /// Forgets the links that have this end. False if there was none.
  bool restore(PortId end);

  bool operator==(const Drains&) const = default;
};

/// Weft's own file `weft-drains`. A line that makes no sense gets a warning and is skipped.
Drains parse_drains(const SourceText& text, Diagnostics& diagnostics);
std::string format_drains(const Drains& drains);

}  // namespace weft
