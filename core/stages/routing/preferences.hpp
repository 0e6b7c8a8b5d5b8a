#pragma once

#include "core/stages/routing/engine.hpp"
#include "core/stages/routing/routing_files.hpp"

namespace weft {

/// The routing files, which are empty if none is named.
const RoutingFiles& files_of(const RoutingInput& input);

/// The switches that have these GUIDs, or that the hosts with these node or port GUIDs are on.
std::vector<SwitchIndex> switches_named(const SwitchGraph& graph, std::span<const Guid> guids);

/// The ports that `port_search_ordering_file` puts before a switch's others.
std::span<const PortNumber> preferred_ports(const RoutingInput& input, SwitchIndex at);

/// By link: the cost of a hop, from `hop_weights_file` and `avoid_throttled_links`. At least 1.
std::vector<std::uint8_t> link_weights(const RoutingInput& input);

/// By link: 0 if `port_prof_ignore_file` names its port, else 1.
std::vector<std::uint8_t> counted_links(const RoutingInput& input);

/// By switch: the hosts that send from it. An aggregation node is none.
std::vector<std::uint32_t> count_senders(const SwitchGraph& graph);

/// By link: what a route pays for it even while it is idle, because it is slower than most hosts.
/// The unit is that of a number of routes times `SwitchGraph::cost`.
std::vector<std::uint64_t> slowness_prices(const SwitchGraph& graph);

/// Destinations that are balanced among themselves.
struct DestinationClass {
  std::vector<const SwitchGraph::Endpoint*> endpoints;
  /// False for those that carry too little to count as load.
  bool counted = true;
};

/// Every endpoint once, in classes that are not empty: those of `guid_routing_order_file` in its
/// order, compute nodes, I/O nodes, other hosts, management hosts, aggregation nodes, and last the
/// switches and the ignored ports. All but the first follow the order of `switches`. A management
/// host is one on a switch with under a quarter of the hosts of the fullest.
std::vector<DestinationClass> classify_destinations(const RoutingInput& input,
                                                    std::span<const SwitchIndex> switches);

}  // namespace weft
