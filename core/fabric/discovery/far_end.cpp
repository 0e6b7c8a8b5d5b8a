#include "core/fabric/discovery/far_end.hpp"

namespace weft {
namespace {

Guid last_far_end(const Port& port, const Neighbors& stored) {
  const auto found = stored.find(PortId::of(port));
  return found == stored.end() ? Guid{} : found->second.guid;
}

bool has_led_to_a_host(const Topology& topology, const Port& port, const Neighbors& stored) {
  const Guid far = last_far_end(port, stored);
  if (far == Guid{}) return false;
  if (const PortIndex known = topology.find_end_port(far); known != no_port)
    return !topology.node_of(known).is_switch();
  // Only a switch has several cables under one GUID.
  return std::distance(stored.lower_bound({far, 0}), stored.upper_bound({far, 255})) < 2;
}

}  // namespace

std::optional<SmpRequest> probe_across(const Topology& topology, PortIndex exit) {
  const Port& port = topology.port(exit);
  const DirectedRoute route = topology.route_to(exit);
  if (route.hops() == DirectedRoute::max_hops) return std::nullopt;
  return SmpRequest{.node = Guid{~raw(port.guid) * 257 + port.number},
                    .route = route.then(port.number),
                    .smp = Smp::get(SmpAttribute::node_info)};
}

Guid guess_far_end(const Topology& topology, PortIndex exit, const Neighbors& stored,
                   unsigned turn) {
  std::vector<Guid> guesses{last_far_end(topology.port(exit), stored)};
  if (turn == 0 || stored.empty() || has_led_to_a_host(topology, topology.port(exit), stored))
    return guesses.front();
  for (const PortIndex index : topology.unsettled_ports()) {
    const Port& port = topology.port(index);
    const bool is_loose = index != exit && port.peer == no_port;
    if (is_loose && topology.node(port.node).is_switch() && guesses.back() != port.guid &&
        !has_led_to_a_host(topology, port, stored))
      guesses.push_back(port.guid);
  }
  return guesses[turn % guesses.size()];
}

}  // namespace weft
