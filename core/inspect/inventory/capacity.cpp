#include "core/inspect/inventory/capacity.hpp"

#include "core/fabric/topology/link_speed.hpp"

namespace weft {

Capacity Capacity::of(const Subnet& subnet, const SwitchTiers& tiers, const Drains& drains) {
  const Topology& topology = *subnet.topology;
  const SwitchGraph& graph = tiers.graph;
  Capacity capacity;
  for (const SwitchIndex at : graph.switches()) {
    Share own;
    for (const auto& link : graph.links(at)) {
      const PortIndex port = graph.node(at).port(link.port);
      const unsigned rate = active_speed(topology, port).megabits();
      const bool is_left = subnet.parameters[port].usable && !drains.covers(topology, port);
      const auto add_to = [&](Share& share) {
        share.cabled_megabits += rate;
        if (is_left) share.left_megabits += rate;
      };
      if (link.to > at) add_to(capacity.whole);
      if (!tiers.is_tree || tiers.tiers[link.to] > tiers.tiers[at]) add_to(own);
    }
    if (drains.switches.contains(graph.node(at).guid()) ||
        own.fraction() >= capacity.of_tightest.fraction())
      continue;
    capacity.tightest = graph.node_index(at);
    capacity.of_tightest = own;
  }
  return capacity;
}

}  // namespace weft
