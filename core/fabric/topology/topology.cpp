#include "core/fabric/topology/topology.hpp"

#include <bit>
#include <deque>

#include "core/base/text.hpp"

namespace weft {

NodeIndex Topology::add_node(const NodeInfo& info) {
  const auto index = static_cast<NodeIndex>(nodes_.size());
  const Node& node =
      nodes_.emplace_back(Node{.info = info, .first_port = PortIndex(ports_.size())});
  for (unsigned number = 0; number <= info.port_count; ++number) {
    ports_.push_back({.node = index,
                      .guid = node.is_switch() ? info.port_guid.value() : Guid{},
                      .number = static_cast<PortNumber>(number)});
  }
  nodes_by_guid_.insert_or_assign(node.guid(), index);
  arrivals_.resize(ports_.size(), no_port);
  return index;
}

void Topology::connect(PortIndex a, PortIndex b) {
  ports_[a].peer = b;
  ports_[b].peer = a;
}

void Topology::disconnect(PortIndex port) {
  const PortIndex peer = std::exchange(ports_[port].peer, no_port);
  if (peer != no_port) ports_[peer].peer = no_port;
}

std::vector<PortIndex> Topology::find_arrivals(PortIndex sm_port) const {
  struct Exit {
    PortIndex port;
    std::size_t hops;
  };
  std::vector<PortIndex> arrivals(ports_.size(), no_port);
  std::deque<Exit> good;
  std::deque<Exit> avoided;
  const auto offer = [&](PortIndex exit, std::size_t hops) {
    if (ports_[exit].peer != no_port && hops <= DirectedRoute::max_hops)
      (ports_[exit].avoided ? avoided : good).push_back({exit, hops});
  };
  const auto arrive = [&](PortIndex end_port, PortIndex from, std::size_t hops) {
    arrivals[end_port] = from;
    if (!node_of(end_port).is_switch()) return;
    for (const PortIndex exit : node_of(end_port).ports()) offer(exit, hops + 1);
  };
  arrive(sm_port, sm_port, 0);
  offer(sm_port, 1);
  while (!good.empty() || !avoided.empty()) {
    auto& exits = good.empty() ? avoided : good;
    const Exit exit = exits.front();
    exits.pop_front();
    const PortIndex far = end_port_of(ports_[exit.port].peer);
    if (arrivals[far] == no_port) arrive(far, exit.port, exit.hops);
  }
  return arrivals;
}

Topology Topology::reachable_from(PortIndex sm_port) const {
  const auto arrivals = find_arrivals(sm_port);
  const auto reached = [&](PortIndex port) { return arrivals[end_port_of(port)] != no_port; };

  std::vector<std::pair<Guid, NodeIndex>> kept;
  for (const NodeIndex index : node_indices()) {
    if (std::ranges::any_of(nodes_[index].ports(), reached))
      kept.emplace_back(nodes_[index].guid(), index);
  }
  std::ranges::sort(kept);

  Topology result;
  result.nodes_.reserve(kept.size());
  result.ports_.reserve(ports_.size());
  result.nodes_by_guid_.reserve(kept.size());
  std::vector<PortIndex> renumbered(ports_.size(), no_port);
  for (const auto& [guid, old_index] : kept) {
    const auto index = static_cast<NodeIndex>(result.nodes_.size());
    result.nodes_.emplace_back(nodes_[old_index]).first_port = result.ports_.size();
    result.nodes_by_guid_.emplace(guid, index);
    for (const PortIndex old_port : nodes_[old_index].ports()) {
      if (reached(old_port)) renumbered[old_port] = result.ports_.size();
      Port& port = result.ports_.emplace_back(
          reached(old_port) ? ports_[old_port] : Port{.number = ports_[old_port].number});
      port.node = index;
    }
  }
  for (Port& port : result.ports_) {
    if (port.peer != no_port) port.peer = renumbered[port.peer];
  }
  result.index_end_ports();
  result.trace_routes(renumbered[sm_port]);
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

NodeIndex Topology::find_node(Guid guid) const {
  const auto found = nodes_by_guid_.find(guid);
  return found == nodes_by_guid_.end() ? no_node : found->second;
}

void Topology::index_end_ports() {
  std::vector<PortIndex> end_ports;
  std::ranges::copy_if(port_indices(), std::back_inserter(end_ports),
                       [this](PortIndex port) { return is_end_port(port); });
  end_ports_by_guid_.assign(std::bit_ceil(2 * end_ports.size()), {Guid{}, no_port});
  for (const PortIndex port : end_ports | std::views::reverse)
    end_ports_by_guid_[place_of(ports_[port].guid)] = {ports_[port].guid, port};
}

std::size_t Topology::place_of(Guid guid) const {
  constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
  const std::size_t size = end_ports_by_guid_.size();
  std::size_t place = (raw(guid) * golden_ratio >> 32) * size >> 32;
  while (end_ports_by_guid_[place].second != no_port && end_ports_by_guid_[place].first != guid)
    place = (place + 1) & (size - 1);
  return place;
}

PortIndex Topology::find_end_port(Guid guid) const {
  return end_ports_by_guid_[place_of(guid)].second;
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
