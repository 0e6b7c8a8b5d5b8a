#include "core/fabric/topology/difference.hpp"

#include <algorithm>
#include <numeric>

namespace weft {

TopologyDifference::TopologyDifference(std::span<const NodeRevision> before, const Topology& after)
    : earlier_(after.nodes().size(), no_node), renumbers_(before.size() != after.nodes().size()) {
  const auto now = after.revisions();
  NodeIndex guess = 0;
  for (NodeIndex old = 0; old < before.size(); ++old) {
    const NodeRevision& was = before[old];
    const NodeIndex node =
        guess < now.size() && now[guess].guid == was.guid ? guess : after.find_node(was.guid);
    const bool stays = node != no_node && now[node].port_count == was.port_count;
    renumbers_ |= !stays || node != old;
    if (!stays) continue;
    guess = node + 1;
    earlier_[node] = old;
    if (runs_.empty() || runs_.back().earlier + runs_.back().count != was.first_port ||
        runs_.back().later + runs_.back().count != now[node].first_port)
      runs_.push_back({was.first_port, now[node].first_port, 0});
    runs_.back().count += was.port_count + 1U;
  }
  for (const NodeIndex node : after.node_indices()) {
    if (earlier_[node] == no_node || before[earlier_[node]].number != now[node].number)
      edited_.push_back(node);
  }
  if (!renumbers_) return;
  earlier_ports_.assign(after.ports().size(), no_port);
  for (const auto [earlier, later, count] : runs_)
    std::iota(earlier_ports_.begin() + later, earlier_ports_.begin() + later + count, earlier);
}

NodeSelection::NodeSelection(std::vector<NodeIndex> nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  nodes_ = std::move(nodes);
}

std::vector<NodeIndex> NodeSelection::nodes(const Topology& topology) const {
  if (nodes_) return *nodes_;
  return {topology.node_indices().begin(), topology.node_indices().end()};
}

std::vector<PortIndex> NodeSelection::ports(const Topology& topology) const {
  std::vector<PortIndex> found;
  for (const NodeIndex node : nodes(topology))
    std::ranges::copy(topology.node(node).ports(), std::back_inserter(found));
  return found;
}

std::vector<PortIndex> changed_ports(const Topology& before, const Topology& after,
                                     const TopologyDifference& difference) {
  const auto is_unchanged = [&](PortIndex index) {
    const Port& port = after.port(index);
    const Port& was = before.port(difference.earlier_port(index));
    const bool same_cable = port.peer == no_port || was.peer == no_port
                                ? port.peer == was.peer
                                : difference.earlier_port(port.peer) == was.peer;
    return same_cable && port.guid == was.guid && port.since == was.since &&
           port.seen == was.seen && same_bytes(port.info, was.info);
  };
  std::vector<PortIndex> ports;
  for (const NodeIndex node : difference.edited()) {
    const NodeIndex was = difference.earlier(node);
    const bool is_new = was == no_node || !same_state(before.node(was), after.node(node));
    for (const PortIndex port : after.node(node).ports()) {
      if (is_new || !is_unchanged(port)) ports.push_back(port);
    }
  }
  return ports;
}

NodeSelection nodes_at(const Topology& topology, std::span<const PortIndex> ports) {
  std::vector<NodeIndex> nodes;
  for (const PortIndex index : ports) {
    const Port& port = topology.port(index);
    nodes.push_back(port.node);
    if (port.peer != no_port) nodes.push_back(topology.port(port.peer).node);
  }
  return NodeSelection(std::move(nodes));
}

bool same_state(const Node& a, const Node& b) {
  return same_bytes(a.info, b.info) && same_bytes(a.switch_info, b.switch_info) &&
         a.description == b.description && a.since == b.since;
}

}  // namespace weft
