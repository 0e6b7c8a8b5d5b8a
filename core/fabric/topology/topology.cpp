#include "core/fabric/topology/topology.hpp"

#include <algorithm>
#include <atomic>
#include <deque>

#include "core/base/text.hpp"

namespace weft {
namespace {

/// Unique among all topologies, so that two copies which are edited apart never look alike.
std::uint64_t next_revision() {
  static std::atomic<std::uint64_t> last = 0;
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

bool is_blank(const Port& port) {
  return !port.seen && port.peer == no_port && port.guid == Guid{} && port.since == 0 &&
         !port.avoided;
}

}  // namespace

NodeIndex Topology::add_node(const NodeInfo& info) {
  const auto index = static_cast<NodeIndex>(nodes_.size());
  const Node& node = nodes_.push_back({.info = info, .first_port = PortIndex(ports_.size())});
  for (unsigned number = 0; number <= info.port_count; ++number) {
    ports_.push_back({.node = index,
                      .guid = node.is_switch() ? info.port_guid.value() : Guid{},
                      .number = static_cast<PortNumber>(number)});
  }
  revisions_.push_back({node.guid(), next_revision(), node.first_port, info.port_count});
  nodes_by_guid_.assign(node.guid(), index);
  arrivals_.resize(ports_.size(), no_port);
  return index;
}

Node& Topology::node(NodeIndex index) {
  revisions_[index].number = next_revision();
  return nodes_.edit(index);
}

Port& Topology::port(PortIndex index) {
  revisions_[ports_[index].node].number = next_revision();
  return ports_.edit(index);
}

void Topology::connect(PortIndex a, PortIndex b) {
  port(a).peer = b;
  port(b).peer = a;
}

void Topology::disconnect(PortIndex index) {
  const PortIndex peer = std::exchange(port(index).peer, no_port);
  if (peer != no_port) port(peer).peer = no_port;
}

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

bool Topology::is_all_reached(std::span<const PortIndex> arrivals) const {
  const auto is_reached = [&](PortIndex port) { return arrivals[port] != no_port; };
  const auto is_whole = [&](const Node& node) {
    if (node.is_switch()) return is_reached(node.first_port);
    const auto is_left = [&](PortIndex port) { return is_reached(port) || is_blank(ports_[port]); };
    return std::ranges::any_of(node.ports(), is_reached) &&
           std::ranges::all_of(node.ports() | std::views::drop(1), is_left);
  };
  return std::ranges::is_sorted(revisions_, {}, &NodeRevision::guid) &&
         std::ranges::all_of(nodes_, is_whole);
}

Topology Topology::reached_part(std::span<const PortIndex> arrivals, PortIndex sm_port) const {
  const auto is_reached = [&](const Node& node, PortIndex port) {
    return arrivals[node.is_switch() ? node.first_port : port] != no_port;
  };
  std::vector<NodeIndex> kept;
  for (const NodeIndex index : node_indices()) {
    const Node& node = nodes_[index];
    if (std::ranges::any_of(node.ports(), [&](PortIndex port) { return is_reached(node, port); }))
      kept.push_back(index);
  }
  std::ranges::stable_sort(kept, {}, [this](NodeIndex node) { return revisions_[node].guid; });

  std::vector<PortIndex> renumbered(ports_.size(), no_port);
  PortIndex count = 0;
  for (const NodeIndex index : kept) {
    for (const PortIndex port : nodes_[index].ports()) {
      if (is_reached(nodes_[index], port)) renumbered[port] = count;
      ++count;
    }
  }

  Topology result;
  result.nodes_by_guid_ = GuidIndex(kept.size() + 1);
  result.arrivals_.assign(count, no_port);
  result.sm_port_ = renumbered[sm_port];
  for (const NodeIndex old_index : kept) {
    const auto index = static_cast<NodeIndex>(result.nodes_.size());
    NodeRevision& revision = result.revisions_.emplace_back(revisions_[old_index]);
    revision.first_port = result.ports_.size();
    result.nodes_.push_back(nodes_[old_index]).first_port = revision.first_port;
    result.nodes_by_guid_.assign(revision.guid, index);
    for (const PortIndex old_port : nodes_[old_index].ports()) {
      const Port& was = ports_[old_port];
      const bool stays = renumbered[old_port] != no_port;
      Port& port = result.ports_.push_back(was);
      if (!stays) port = {.number = was.number};
      port.node = index;
      if (port.peer != no_port) port.peer = renumbered[port.peer];
      if (stays ? (port.peer == no_port) != (was.peer == no_port) : !is_blank(was))
        revision.number = next_revision();
      if (arrivals[old_port] != no_port)
        result.arrivals_[renumbered[old_port]] = renumbered[arrivals[old_port]];
    }
  }
  return result;
}

Topology Topology::reachable_from(PortIndex sm_port) const {
  std::vector<PortIndex> arrivals = find_arrivals(sm_port);
  Topology result;
  if (is_all_reached(arrivals)) {
    result = *this;
    result.sm_port_ = sm_port;
    result.arrivals_ = std::move(arrivals);
  } else {
    result = reached_part(arrivals, sm_port);
  }
  result.index_end_ports();
  return result;
}

void Topology::trace_routes(PortIndex sm_port) {
  sm_port_ = sm_port;
  arrivals_ = find_arrivals(sm_port);
}

void Topology::extend_route(PortIndex exit) {
  PortIndex& arrival = arrivals_[end_port_of(ports_[exit].peer)];
  if (arrival == no_port) arrival = exit;
}

void Topology::index_end_ports() {
  end_ports_.clear();
  for (const Node& node : nodes_) {
    const PortIndex first = node.port(node.is_switch() ? 0 : 1);
    const PortIndex last = node.is_switch() ? first : node.port(node.info.port_count);
    for (PortIndex port = first; port <= last; ++port) {
      if (ports_[port].seen) end_ports_.push_back(port);
    }
  }
  end_ports_by_guid_ = GuidIndex(end_ports_.size() + 1);
  for (const PortIndex port : end_ports_ | std::views::reverse)
    end_ports_by_guid_.assign(ports_[port].guid, port);
}

DirectedRoute Topology::route_to(PortIndex index) const {
  std::array<PortNumber, DirectedRoute::max_hops> exits{};
  std::size_t first = exits.size();
  for (PortIndex at = end_port_of(index); at != sm_port_; at = end_port_of(arrivals_[at]))
    exits[--first] = ports_[arrivals_[at]].number;
  return DirectedRoute(std::span(exits).subspan(first));
}

std::string Topology::name(NodeIndex index) const {
  return fmt::format("\"{}\" ({})", printable(nodes_[index].label()), nodes_[index].guid());
}

std::string Topology::port_name(PortIndex index) const {
  return fmt::format("{} port {}", name(ports_[index].node), ports_[index].number);
}

}  // namespace weft
