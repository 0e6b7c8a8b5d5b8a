// What SMPs can reach of a topology, and by which routes.

#include <algorithm>
#include <deque>

#include "core/fabric/topology/difference.hpp"

namespace weft {
namespace {

bool is_blank(const Port& port) {
  return !port.seen && port.peer == no_port && port.guid == Guid{} && port.since == 0 &&
         !port.avoided;
}

void erase_sorted(std::vector<std::uint32_t>& indices, std::uint32_t index) {
  const auto found = std::ranges::equal_range(indices, index);
  indices.erase(found.begin(), found.end());
}

}  // namespace

std::vector<PortIndex> Topology::find_arrivals(PortIndex sm_port) const {
  struct Exit {
    PortIndex port;
    std::size_t hops;
  };
  // A bit for each port fits the cache, and spares most looks at the far end of a cable.
  std::vector<bool> reached(ports_.size());
  std::vector<PortIndex> arrivals(ports_.size(), no_port);
  std::deque<std::pair<NodeIndex, std::size_t>> switches;
  std::deque<Exit> avoided;
  const auto arrive = [&](PortIndex port, PortIndex from, std::size_t hops) {
    arrivals[end_port_of(port)] = from;
    reached[port] = true;
    const Node& node = node_of(port);
    if (!node.is_switch()) return;
    std::fill_n(reached.begin() + node.first_port, node.info.port_count + 1, true);
    switches.emplace_back(ports_[port].node, hops);
  };
  const auto leave_by = [&](PortIndex exit, std::size_t hops) {
    const Port& port = ports_[exit];
    if (port.peer == no_port || hops > DirectedRoute::max_hops || reached[port.peer]) return;
    port.avoided ? avoided.push_back({exit, hops}) : arrive(port.peer, exit, hops);
  };
  arrive(sm_port, sm_port, 0);
  leave_by(sm_port, 1);
  while (!switches.empty() || !avoided.empty()) {
    if (switches.empty()) {
      const auto [exit, hops] = avoided.front();
      avoided.pop_front();
      if (!reached[ports_[exit].peer]) arrive(ports_[exit].peer, exit, hops);
      continue;
    }
    const auto [node, hops] = switches.front();
    switches.pop_front();
    for (const PortIndex exit : nodes_[node].ports()) leave_by(exit, hops + 1);
  }
  return arrivals;
}

/// Only a cable between switches that is new, or that a route took, can move other routes.
bool Topology::carry_arrival(const Topology& before, PortIndex index) {
  const Port& was = before.port(index);
  const Port& now = ports_[index];
  if (was.peer == now.peer && was.avoided == now.avoided) return true;
  if (index == sm_port_) return false;
  const bool faces_switch = now.peer != no_port && node_of(now.peer).is_switch();
  if (node_of(index).is_switch()) {
    return !faces_switch && (was.peer == no_port || !before.node_of(was.peer).is_switch() ||
                             before.last_hop(was.peer) != index);
  }
  arrivals_.set(index, now.peer);
  return now.peer == no_port || (faces_switch && before.last_hop(now.peer) != no_port &&
                                 before.route_to(now.peer).hops() < DirectedRoute::max_hops);
}

void Topology::drop_unreached(NodeIndex index) {
  const auto is_reached = [this](PortIndex each) { return last_hop(each) != no_port; };
  const auto ports = nodes_[index].ports();
  if (is_reached(ports.front())) return;
  for (const PortIndex each : ports) {
    if (is_reached(each) || is_blank(ports_[each])) continue;
    disconnect(each);
    port(each) = {.node = index, .number = ports_[each].number};
  }
  if (std::ranges::any_of(ports, is_reached)) return;
  const NodeRevision& place = revisions_[index];
  const Node gone{.info = {.port_count = place.port_count, .node_guid = place.guid},
                  .first_port = place.first_port};
  node(index) = gone;
  revisions_.edit(index).is_gone = true;
  erase_sorted(present_, index);
  erase_sorted(switches_, index);
}

void Topology::index_port(const Topology* before, PortIndex index) {
  const Port& now = ports_[index];
  const bool was_end_port = before != nullptr && before->is_end_port(index);
  if (now.peer != no_port) ++cabled_ports_;
  if (before != nullptr && before->port(index).peer != no_port) --cabled_ports_;
  if (was_end_port) {
    const Guid guid = before->port(index).guid;
    if (is_end_port(index) && guid == now.guid) return;
    erase_sorted(end_ports_, index);
    if (find_end_port(guid) == index) end_ports_by_guid_.erase(guid);
  }
  if (!is_end_port(index)) return;
  end_ports_.insert(std::ranges::upper_bound(end_ports_, index), index);
  // Of two ports with one GUID the first counts. In `before` the other may have been its holder.
  if (before != nullptr || find_end_port(now.guid) == no_port)
    end_ports_by_guid_.assign(now.guid, index);
}

Topology Topology::reachable_from(PortIndex sm_port) const {
  Topology reached = *this;
  reached.trace_routes(sm_port);
  for (const NodeIndex index : node_indices()) reached.drop_unreached(index);
  std::vector<NodeIndex> kept = reached.present_;
  std::ranges::stable_sort(kept, {}, [this](NodeIndex node) { return revisions_[node].guid; });

  std::vector<PortIndex> renumbered(ports_.size(), no_port);
  PortIndex count = 0;
  for (const NodeIndex index : kept) {
    for (const PortIndex port : nodes_[index].ports()) renumbered[port] = count++;
  }
  const auto place_of = [&](PortIndex port) { return port == no_port ? port : renumbered[port]; };

  Topology result;
  result.nodes_by_guid_ = GuidIndex(kept.size() + 1);
  result.end_ports_by_guid_ = GuidIndex(kept.size() + 1);
  result.sm_port_ = renumbered[sm_port];
  result.settled_.resize(kept.size());
  for (const NodeIndex old_index : kept) {
    const auto index = static_cast<NodeIndex>(result.nodes_.size());
    const Node& old = reached.nodes_[old_index];
    result.revisions_.push_back(reached.revisions_[old_index]).first_port = result.ports_.size();
    result.nodes_.push_back(old).first_port = result.ports_.size();
    result.nodes_by_guid_.assign(old.guid(), index);
    result.present_.push_back(index);
    if (old.is_switch()) result.switches_.push_back(index);
    for (const PortIndex old_port : old.ports()) {
      Port& port = result.ports_.push_back(reached.ports_[old_port]);
      port.node = index;
      port.peer = place_of(port.peer);
      result.arrivals_.push_back(place_of(reached.arrivals_[old_port]));
      result.index_port(nullptr, renumbered[old_port]);
    }
  }
  result.note_settled_nodes();
  return result;
}

Topology Topology::reachable_after(const Topology& before) const {
  const TopologyDifference edits(before.revisions(), *this);
  if (edits.renumbers()) return reachable_from(sm_port_);
  Topology result = *this;
  result.arrivals_ = before.arrivals_;
  const bool keeps_routes = std::ranges::all_of(edits.edited(), [&](NodeIndex index) {
    return std::ranges::all_of(nodes_[index].ports(),
                               [&](PortIndex port) { return result.carry_arrival(before, port); });
  });
  if (!keeps_routes) result.trace_routes(sm_port_);
  for (const NodeIndex index : keeps_routes ? edits.edited() : node_indices())
    result.drop_unreached(index);

  const TopologyDifference changes(before.revisions(), result);
  for (const auto indices : {changes.lost(), changes.edited()}) {
    for (const NodeIndex index : indices) {
      for (const PortIndex port : nodes_[index].ports()) result.index_port(&before, port);
    }
  }
  result.note_settled_nodes();
  return result;
}

void Topology::trace_routes(PortIndex sm_port) {
  sm_port_ = sm_port;
  const std::vector<PortIndex> found = find_arrivals(sm_port);
  for (const PortIndex port : port_indices()) arrivals_.set(port, found[port]);
}

void Topology::extend_route(PortIndex exit) {
  const PortIndex far = end_port_of(ports_[exit].peer);
  if (arrivals_[far] == no_port) arrivals_.edit(far) = exit;
}

DirectedRoute Topology::route_to(PortIndex index) const {
  std::array<PortNumber, DirectedRoute::max_hops> exits{};
  std::size_t first = exits.size();
  for (PortIndex at = end_port_of(index); at != sm_port_; at = end_port_of(arrivals_[at]))
    exits[--first] = ports_[arrivals_[at]].number;
  return DirectedRoute(std::span(exits).subspan(first));
}

}  // namespace weft
