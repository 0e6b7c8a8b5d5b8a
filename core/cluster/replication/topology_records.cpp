#include "core/cluster/replication/topology_records.hpp"

#include "core/fabric/topology/difference.hpp"

namespace weft {
namespace {

/// A record is one of these, a `WirePort` for each port from 0, the description and the alias.
struct WireNode {
  NodeInfo info;
  SwitchInfo switch_info;
  std::uint8_t description_size;
};

struct WirePort {
  Big<Guid> guid;
  /// 0 without a cable.
  Big<Guid> peer_node;
  PortNumber peer_number;
  std::uint8_t seen;
  PortInfo info;
};

struct CableEnd {
  PortIndex near;
  Guid node;
  PortNumber number;
};

bool read_node(std::string_view bytes, Generation generation, Topology& topology,
               std::vector<CableEnd>& cables) {
  const auto head = take_front<WireNode>(bytes);
  if (!head || head->info.port_count == 255 || topology.find_node(head->info.node_guid) != no_node)
    return false;
  Node& node = topology.node(topology.add_node(head->info));
  node.switch_info = head->switch_info;
  node.since = generation;
  for (const PortIndex index : node.ports()) {
    const auto given = take_front<WirePort>(bytes);
    if (!given) return false;
    Port& port = topology.port(index);
    port.guid = given->guid;
    port.since = generation;
    port.seen = given->seen != 0;
    port.info = given->info;
    if (given->peer_node.value() != Guid{})
      cables.push_back({index, given->peer_node, given->peer_number});
  }
  if (bytes.size() < head->description_size) return false;
  node.description = bytes.substr(0, head->description_size);
  node.alias = bytes.substr(head->description_size);
  return true;
}

std::string key_of_node(const Node& node) { return as_record(Big<Guid>(node.guid())); }

std::string record_of_node(const Topology& topology, const Node& node) {
  std::string bytes = as_record(
      WireNode{node.info, node.switch_info, static_cast<std::uint8_t>(node.description.size())});
  bytes.reserve(bytes.size() + node.ports().size() * sizeof(WirePort) + node.description.size());
  for (const PortIndex index : node.ports()) {
    const Port& port = topology.port(index);
    WirePort wire{port.guid, Guid{}, 0, port.seen, port.info};
    if (port.peer != no_port) {
      wire.peer_node = topology.node_of(port.peer).guid();
      wire.peer_number = topology.port(port.peer).number;
    }
    bytes += view_of(wire);
  }
  bytes += node.description + node.alias;
  return bytes;
}

}  // namespace

Records topology_records(const Topology& topology) {
  Records records;
  for (const Node& node : topology.nodes())
    records.emplace_hint(records.end(), key_of_node(node), record_of_node(topology, node));
  return records;
}

std::vector<RecordChange> topology_changes(const Topology& before, const Topology& after) {
  const TopologyDifference difference(before.revisions(), after);
  std::vector<RecordChange> changes;
  for (const NodeIndex lost : difference.lost())
    changes.push_back({Section::topology, key_of_node(before.node(lost))});
  for (const NodeIndex edited : difference.edited()) {
    const Node& node = after.node(edited);
    changes.push_back({Section::topology, key_of_node(node), record_of_node(after, node)});
  }
  return changes;
}

std::optional<Topology> read_topology(const Records& records, Guid local, Generation generation) {
  Topology topology;
  std::vector<CableEnd> cables;
  for (const auto& [key, bytes] : records) {
    if (!read_node(bytes, generation, topology, cables)) return std::nullopt;
  }
  for (const auto& [near, guid, number] : cables) {
    const NodeIndex far = topology.find_node(guid);
    if (far == no_node || number > topology.node(far).info.port_count) return std::nullopt;
    topology.port(near).peer = topology.node(far).port(number);
  }
  PortIndex own = no_port;
  for (const PortIndex index : topology.port_indices()) {
    const Port& port = topology.port(index);
    const bool is_sound = port.peer == no_port ||
                          (port.seen && port.number != 0 && topology.port(port.peer).peer == index);
    if (!is_sound) return std::nullopt;
    if (port.guid == local && topology.is_end_port(index)) own = index;
  }
  if (own == no_port) return std::nullopt;
  return topology.reachable_from(own);
}

}  // namespace weft
