#pragma once

#include "core/stages/routing/routes.hpp"

namespace weft {

/// How well routes between hosts use the fabric. Each host counts with its base LID.
struct RouteQuality {
  /// See `effective_bisection_bandwidth`.
  double bandwidth = 0;
  /// The most routes that share one link between switches, and the port that it leaves by.
  std::uint64_t worst_link_load = 0;
  PortIndex worst_link = no_port;
  /// How many routes cross 0, 1, 2 and more links between switches.
  std::vector<std::uint64_t> routes_by_hops;
  /// How many routes cross each link of the graph.
  std::vector<std::uint64_t> routes_by_link;

  double mean_hops() const;
  std::size_t most_hops() const { return routes_by_hops.empty() ? 0 : routes_by_hops.size() - 1; }
};

inline constexpr unsigned default_pairings = 200;

/// How many pairings give a bandwidth that is right to three digits.
inline unsigned enough_pairings(const SwitchGraph& graph) {
  constexpr std::size_t flows = 400'000;
  return 2 * flows / (graph.endpoints().size() + 200);
}

/// Appends the links from a switch to an endpoint's base LID. False, and none, if it does not
/// arrive.
bool follow_route(const Routes& routes, SwitchIndex at, const SwitchGraph::Endpoint& to,
                  std::vector<std::uint32_t>& links);

/// Pairs the hosts at random with one flow in each pair, and divides each link's rate among its
/// flows. It gives the mean of what a flow gets on its tightest link, as a share of its hosts'
/// rate. A flow that does not arrive gets 0. The pairings depend on the graph alone, so that two
/// sets of routes meet the same traffic.
double effective_bisection_bandwidth(const Routes& routes, unsigned pairings = default_pairings);

RouteQuality measure_quality(const Routes& routes, unsigned pairings = default_pairings);

}  // namespace weft
