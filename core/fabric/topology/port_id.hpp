#pragma once

#include <map>

#include "core/fabric/topology/topology.hpp"

namespace weft {

/// Names a port across topologies: by its port GUID, which a switch's ports share, and number.
struct PortId {
  Guid guid{};
  PortNumber number = 0;

  static PortId of(const Port& port) { return {port.guid, port.number}; }
  auto operator<=>(const PortId&) const = default;
};

/// The far end of each cable, from both sides.
using Neighbors = std::map<PortId, PortId>;

/// The port of a topology that has this name, or `no_port`.
inline PortIndex find_port(const Topology& topology, PortId id) {
  const PortIndex end_port = topology.find_end_port(id.guid);
  if (end_port == no_port || id.number > topology.node_of(end_port).info.port_count) return no_port;
  const PortIndex port = topology.node_of(end_port).port(id.number);
  return topology.end_port_of(port) == end_port ? port : no_port;
}

}  // namespace weft
