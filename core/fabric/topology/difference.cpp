#include "core/fabric/topology/difference.hpp"

#include <algorithm>
#include <numeric>

namespace weft {

TopologyDifference::TopologyDifference(const NodeRevisions& before, const Topology& after) {
  if (compare_in_place(before, after.revisions())) {
    runs_.push_back({0, 0, static_cast<PortIndex>(after.ports().size())});
  } else {
    match_by_guid(before, after);
  }
}

bool TopologyDifference::compare_in_place(const NodeRevisions& before, const NodeRevisions& now) {
  renumbers_ = before.size() != now.size();
  const auto is_shared = [&](NodeIndex node) {
    return renumbers_ || now.shares_with(before, node);
  };
  for_each_unshared(now.size(), is_shared, [&](NodeIndex node) {
    const NodeRevision& was = before[node];
    const NodeRevision& is = now[node];
    renumbers_ |= was.guid != is.guid || was.port_count != is.port_count;
    if (was.is_gone != is.is_gone) (is.is_gone ? lost_ : returned_).push_back(node);
    if (!is.is_gone && was.number != is.number) edited_.push_back(node);
  });
  return !renumbers_;
}

void TopologyDifference::match_by_guid(const NodeRevisions& before, const Topology& after) {
  const NodeRevisions& now = after.revisions();
  returned_ = edited_ = lost_ = {};
  earlier_.assign(now.size(), no_node);
  for (NodeIndex old = 0; old < before.size(); ++old) {
    const NodeRevision& was = before[old];
    if (was.is_gone) continue;
    const NodeIndex node = after.find_node(was.guid);
    if (node == no_node || now[node].port_count != was.port_count) {
      lost_.push_back(old);
      continue;
    }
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
  earlier_ports_.assign(after.ports().size(), no_port);
  for (const auto [earlier, later, count] : runs_)
    std::iota(earlier_ports_.begin() + later, earlier_ports_.begin() + later + count, earlier);
}

NodeIndex TopologyDifference::earlier(NodeIndex node) const {
  if (renumbers_) return earlier_[node];
  return std::ranges::binary_search(returned_, node) ? no_node : node;
}

NodeSelection::NodeSelection(std::vector<NodeIndex> nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  nodes_ = std::move(nodes);
}

NodeSelection NodeSelection::switches_of(const Topology& topology) {
  NodeSelection selection;
  selection.nodes_.emplace(topology.switches().begin(), topology.switches().end());
  return selection;
}

bool NodeSelection::contains(NodeIndex node) const {
  return !nodes_ || std::ranges::binary_search(*nodes_, node);
}

std::vector<NodeIndex> NodeSelection::nodes(const Topology& topology) const {
  if (!nodes_) return {topology.node_indices().begin(), topology.node_indices().end()};
  std::vector<NodeIndex> present = *nodes_;
  std::erase_if(present, [&](NodeIndex node) { return topology.revisions()[node].is_gone; });
  return present;
}

std::vector<PortIndex> NodeSelection::ports(const Topology& topology) const {
  std::vector<PortIndex> found;
  for (const NodeIndex node : nodes_ ? std::span(*nodes_) : topology.node_indices())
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

bool have_same_indices(const Topology& a, const Topology& b) {
  return a.node_limit() == b.node_limit() && !TopologyDifference(a.revisions(), b).renumbers();
}

std::optional<NodeSelection> changes_in_place(const Topology& before, const Topology& after) {
  if (!have_same_indices(before, after)) return std::nullopt;
  return select_changed(
      before, after, [](PortIndex) { return true; }, [](PortIndex, PortIndex) { return false; });
}

bool same_state(const Node& a, const Node& b) {
  return same_bytes(a.info, b.info) && same_bytes(a.switch_info, b.switch_info) &&
         a.description == b.description && a.since == b.since;
}

}  // namespace weft
