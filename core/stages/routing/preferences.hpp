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

/// Destinations that are balanced among themselves.
struct DestinationClass {
  std::vector<const SwitchGraph::Endpoint*> endpoints;
  /// False for those that carry too little to count as load.
  bool counted = true;
};

/// Every endpoint once, in classes that are not empty: those of `guid_routing_order_file` in its
/// order, compute nodes, I/O nodes, other hosts, and last the switches and the ignored ports.
/// All but the first follow the order of `switches`.
std::vector<DestinationClass> classify_destinations(const RoutingInput& input,
                                                    std::span<const SwitchIndex> switches);

}  // namespace weft
