#include "core/fabric/discovery/changes.hpp"

namespace weft {
namespace {

/// For each node of `from`, the same node in `to`, or `no_node`.
std::vector<NodeIndex> match_nodes(const Topology& from, const Topology& to) {
  std::vector<NodeIndex> matches;
  matches.reserve(from.nodes().size());
  for (const Node& node : from.nodes()) {
    const NodeIndex match = to.find_node(node.guid());
    const bool same = match != no_node && to.node(match).info.port_count == node.info.port_count;
    matches.push_back(same ? match : no_node);
  }
  return matches;
}

/// Lists the nodes and links of `from` that `to` does not have in the same spell of being up.
void find_missing(const Topology& from, const Topology& to, std::vector<NodeIndex>& nodes,
                  std::vector<PortIndex>& links) {
  const auto matches = match_nodes(from, to);
  const auto match = [&](PortIndex index) {
    const Port& port = from.port(index);
    return matches[port.node] == no_node ? no_port : to.node(matches[port.node]).port(port.number);
  };
  for (const NodeIndex node : from.node_indices()) {
    if (matches[node] == no_node) nodes.push_back(node);
  }
  for (const PortIndex index : from.port_indices()) {
    const Port& port = from.port(index);
    if (port.peer == no_port || port.peer < index) continue;
    const PortIndex near = match(index);
    const bool cabled =
        near != no_port && to.port(near).peer != no_port && to.port(near).peer == match(port.peer);
    // A link that waits in Init is only suspected of having been down.
    if (!cabled ||
        (to.port(near).since != port.since && to.port(near).info.state != port.info.state))
      links.push_back(index);
  }
}

}  // namespace

bool same_settings(PortInfo a, PortInfo b) {
  for (PortInfo* info : {&a, &b}) {
    info->local_port = 0;
    info->m_key_violations = info->p_key_violations = info->q_key_violations = 0;
    info->client_reregister = 0;
  }
  return same_bytes(a, b);
}

bool same_state(const Topology& a, const Topology& b) {
  const auto same_node = [](const Node& x, const Node& y) {
    return same_bytes(x.info, y.info) && same_bytes(x.switch_info, y.switch_info) &&
           x.description == y.description && x.since == y.since;
  };
  const auto same_ports = [](const Port& x, const Port& y) {
    return x.peer == y.peer && x.guid == y.guid && x.since == y.since && x.seen == y.seen &&
           x.avoided == y.avoided && same_settings(x.info, y.info);
  };
  return std::ranges::equal(a.nodes(), b.nodes(), same_node) &&
         std::ranges::equal(a.ports(), b.ports(), same_ports);
}

PortIndex same_port(const Topology& topology, PortIndex port, const Topology& other) {
  const NodeIndex node = other.find_node(topology.node_of(port).guid());
  const PortNumber number = topology.port(port).number;
  if (node == no_node || number > other.node(node).info.port_count) return no_port;
  return other.node(node).port(number);
}

TopologyChanges compare(const Topology& before, const Topology& after) {
  TopologyChanges changes;
  find_missing(before, after, changes.lost_nodes, changes.lost_links);
  find_missing(after, before, changes.found_nodes, changes.found_links);
  for (const NodeIndex node : after.node_indices()) {
    const NodeIndex old = before.find_node(after.node(node).guid());
    if (old != no_node && before.node(old).description != after.node(node).description)
      changes.renamed_nodes.push_back(node);
  }
  return changes;
}

}  // namespace weft
