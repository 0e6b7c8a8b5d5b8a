// SSSP: Hoefler, Schneider and Lumsdaine, "Optimized Routing for Large-Scale InfiniBand Networks",
// HOTI 2009. DFSSSP: Domke, Hoefler and Nagel, "Deadlock-Free Oblivious Routing for Arbitrary
// Topologies", IPDPS 2011.

#include "core/stages/routing/general/engines.hpp"
#include "core/stages/routing/general/layering.hpp"
#include "core/stages/routing/general/safe_router.hpp"
#include "core/stages/routing/settings.hpp"

namespace weft {
namespace {

using namespace general;

/// Finds a layer for the path from each switch to each host. False if the layers are too few.
bool place_host_paths(const Paths& paths, Layering& layering) {
  const Network& network = paths.network();
  std::vector<Turn> turns;
  // In a tree the paths between leaves fit in one layer, provided that they come first.
  for (const bool between_leaves : {true, false}) {
    for (TargetIndex index = 0; index < *paths.followers().begin(); ++index) {
      const bool to_leaf = network.is_populous(paths.target(index).home);
      for (const SwitchIndex source : network.switches()) {
        if ((to_leaf && network.is_populous(source)) != between_leaves) continue;
        turns.clear();
        paths.append_turns(source, index, turns);
        if (!layering.place(turns)) return false;
      }
    }
  }
  return true;
}

/// Shortest paths to spines turn from down to up, and would cost a fat tree a second VL for
/// management traffic alone. So they are fitted into layer 0, with a detour where need be.
void route_bare_switches(Paths& paths, const SpanningTree& tree, const Layering& layering) {
  SafeRouter router(paths.network(), tree, layering.first_layer());
  route_unloaded(paths, router, paths.bare_switches());
}

/// Spreads each switch's paths evenly over the layers that hold them.
LayerTable spread(const Paths& paths, const Layering& layering) {
  LayerTable table(paths.network().graph(), true);
  for_each_switch(paths.network(), [&](SwitchIndex source) {
    std::vector<std::uint64_t> load(layering.size());
    std::vector<Turn> turns;
    for (TargetIndex index = 0; index < *paths.bare_switches().begin(); ++index) {
      turns.clear();
      paths.append_turns(source, index, turns);
      const Layer layer = layering.lightest_holder(turns, load);
      ++load[layer];
      table.set(source, paths.target(index).lid, layer);
    }
  });
  return table;
}

}  // namespace

RoutingResult route_sssp(const RoutingInput& input) {
  const Network network(input, input.settings.avoid_throttled_links);
  Paths paths = shortest_paths(Paths(network, input));
  // Where the hosts' paths have no loop, as on a fat tree, switch LIDs and multicast add none.
  const SpanningTree tree(network, root_candidates(network, 1).front());
  if (Layering layering(network, tree, 1); place_host_paths(paths, layering)) {
    route_bare_switches(paths, tree, layering);
    return make_routes(input, "sssp", paths, &tree);
  }
  Router router;
  route_unloaded(paths, router, paths.bare_switches());
  return make_routes(input, "sssp", paths, nullptr);
}

RoutingResult route_dfsssp(const RoutingInput& input) {
  const Network network(input, input.settings.avoid_throttled_links);
  Paths paths = shortest_paths(Paths(network, input));
  const SpanningTree tree(network, root_candidates(network, 1).front());
  const LayerVls vls = find_layer_vls(input);
  Layering layering(network, tree, vls.layer_count());
  if (!place_host_paths(paths, layering)) return too_few_vls("dfsssp", vls);
  route_bare_switches(paths, tree, layering);

  Routes routes = make_routes(input, "dfsssp", paths, &tree);
  if (layering.size() > 1) {
    steer(routes, input.qos, std::span(vls.usable).first(layering.size()), spread(paths, layering));
  }
  return routes;
}

}  // namespace weft
