// LASH: Skeie, Lysne and Theiss, "Layered Shortest Path (LASH) Routing in Irregular System Area
// Networks", IPDPS 2002.

#include "core/stages/routing/general/balancer.hpp"
#include "core/stages/routing/general/dimension_order.hpp"
#include "core/stages/routing/general/engines.hpp"
#include "core/stages/routing/general/layering.hpp"
#include "core/stages/routing/settings.hpp"

namespace weft {
namespace {

using namespace general;

/// All paths between two switches, both ways. They share a layer, because a connection uses one SL
/// in both directions. Being shortest paths, they have no cycle among themselves.
class SwitchPairs {
 public:
  explicit SwitchPairs(const Paths& paths) : paths_(paths), targets_(paths.network().size()) {
    for (TargetIndex index = 0; index < paths.targets().size(); ++index)
      targets_[paths.target(index).home].push_back(index);
  }

  /// False if the layers are too few.
  bool place(Layering& layering) const {
    const Network& network = paths_.network();
    std::vector<Turn> turns;
    // In a tree the paths between leaves fit in one layer, provided that they come first.
    for (const int leaves : {2, 1, 0}) {
      for (const SwitchIndex a : network.switches()) {
        for (SwitchIndex b = a + 1; b < network.size(); ++b) {
          if (int{network.is_populous(a)} + int{network.is_populous(b)} != leaves) continue;
          collect_turns(a, b, turns);
          if (!layering.place(turns)) return false;
        }
      }
    }
    return true;
  }

  /// Evens out the layers: the first has taken nearly all pairs, but many fit in others too.
  LayerTable spread(const Layering& layering) const {
    LayerTable table(paths_.network().graph(), true);
    for_each_switch(paths_.network(), [&](SwitchIndex a) {
      std::vector<std::uint64_t> load(layering.size());
      std::vector<Turn> turns;
      for (SwitchIndex b = a + 1; b < targets_.size(); ++b) {
        collect_turns(a, b, turns);
        const Layer layer = layering.lightest_holder(turns, load);
        load[layer] += targets_[b].size();
        for (const TargetIndex index : targets_[b]) table.set(a, paths_.target(index).lid, layer);
        for (const TargetIndex index : targets_[a]) table.set(b, paths_.target(index).lid, layer);
      }
    });
    return table;
  }

 private:
  void collect_turns(SwitchIndex a, SwitchIndex b, std::vector<Turn>& turns) const {
    turns.clear();
    for (const TargetIndex index : targets_[b]) paths_.append_turns(a, index, turns);
    for (const TargetIndex index : targets_[a]) paths_.append_turns(b, index, turns);
  }

  const Paths& paths_;
  /// By switch.
  std::vector<std::vector<TargetIndex>> targets_;
};

std::optional<Routes> layer(const RoutingInput& input, const Paths& paths, const SpanningTree& tree,
                            const LayerVls& vls) {
  const SwitchPairs pairs(paths);
  Layering layering(paths.network(), tree, vls.layer_count());
  if (!pairs.place(layering)) return std::nullopt;
  Routes routes = make_routes(input, "lash", paths, &tree);
  if (layering.size() > 1 || input.settings.lash_start_vl != 0) {
    steer(routes, input.qos, std::span(vls.usable).first(layering.size()), pairs.spread(layering));
  }
  return routes;
}

}  // namespace

RoutingResult route_lash(const RoutingInput& input) {
  const Vl first{input.settings.lash_start_vl};
  const LayerVls vls = find_layer_vls(input, first);
  if (first != Vl{0} && vls.usable.empty())
    return Refusal{fmt::format("lash cannot start at VL {}: {}", first, vls.limit)};

  const Network network(input, false);
  const SpanningTree tree(network, root_candidates(network, 1).front());
  Paths paths = shortest_paths(Paths(network, input));
  Router router;
  route_unloaded(paths, router, paths.bare_switches());
  if (auto routes = layer(input, paths, tree, vls)) return std::move(*routes);

  // Paths in dimension order take far fewer turns: a mesh needs one layer.
  route_in_dimension_order(paths, std::vector<std::uint8_t>(input.graph->links().size(), 1));
  auto routes = layer(input, paths, tree, vls);
  if (!routes) return too_few_vls("lash", vls);
  routes->notes.push_back(fmt::format(
      "paths follow the order of ports, since balanced ones need more VLs: {}", vls.limit));
  return std::move(*routes);
}

}  // namespace weft
