#include "core/fabric/topology/aggregation_node.hpp"

namespace weft {
namespace {

bool has_aggregation_identity(std::uint32_t vendor, std::uint16_t device) {
  return vendor == 0x0002c9 && device == 0xcf09;
}

}  // namespace

// Any host can take the description, and some captures have no device IDs. So the description
// counts only on a switch's last port.

bool is_aggregation_node(const Topology& topology, NodeIndex node) {
  const Node& own = topology.node(node);
  if (own.info.type != NodeType::adapter || own.info.port_count != 1) return false;
  if (has_aggregation_identity(own.info.vendor_id, own.info.device_id)) return true;
  const PortIndex peer = topology.port(own.port(1)).peer;
  return own.description == aggregation_node_description && peer != no_port &&
         topology.node_of(peer).is_switch() &&
         topology.port(peer).number == topology.node_of(peer).info.port_count;
}

bool is_aggregation_node(const Blueprint& blueprint, NodeIndex node) {
  const Blueprint::Node& own = blueprint.nodes[node];
  if (own.type != NodeType::adapter || own.ports.size() != 2) return false;
  if (has_aggregation_identity(own.vendor_id, own.device_id)) return true;
  const Blueprint::Port& port = own.ports[1];
  return own.description == aggregation_node_description && port.peer != no_node &&
         blueprint.nodes[port.peer].type == NodeType::switch_node &&
         port.peer_port + 1U == blueprint.nodes[port.peer].ports.size();
}

bool is_host_port(const Topology& topology, PortIndex port) {
  return topology.port(port).number != 0 && topology.is_end_port(port) &&
         !is_aggregation_node(topology, topology.port(port).node);
}

}  // namespace weft
