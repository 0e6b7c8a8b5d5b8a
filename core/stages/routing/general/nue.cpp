// Nue: Domke, Hoefler and Matsuoka, "Routing on the Dependency Graph", HPDC 2016.

#include "core/stages/routing/general/engines.hpp"
#include "core/stages/routing/general/layer_vls.hpp"
#include "core/stages/routing/general/safe_router.hpp"
#include "core/stages/routing/settings.hpp"

namespace weft {
namespace {

using namespace general;

/// Up to `count` switches with hosts, each as far as can be from those before it.
std::vector<SpanningTree> distant_centres(const Network& network, SwitchIndex first,
                                          std::size_t count) {
  std::vector<SpanningTree> centres{SpanningTree(network, first)};
  std::vector<std::uint32_t> gap(network.size(), ~0U);
  while (centres.size() < count) {
    for (const SwitchIndex at : network.switches())
      gap[at] = network.hosts(at) == 0 ? 0 : std::min(gap[at], centres.back().depth(at));
    const auto farthest = std::ranges::max_element(gap);
    if (farthest == gap.end() || *farthest == 0) break;
    centres.emplace_back(network, farthest - gap.begin());
  }
  return centres;
}

/// The layer of the LIDs at each switch.
struct Regions {
  std::vector<Layer> layers;
  std::size_t count = 1;
};

/// Divides the hosts into compact regions of like size. Routes to neighbours take much the same
/// turns, so a region's routes seldom stand in each other's way.
Regions divide(const Network& network, SwitchIndex first, std::size_t most) {
  const auto centres = distant_centres(network, first, most);
  Regions regions{std::vector<Layer>(network.size()), centres.size()};
  std::vector<bool> taken(network.size());
  std::vector<std::size_t> hosts(centres.size());
  std::vector<std::size_t> next(centres.size());
  for (;;) {
    const Layer layer = std::ranges::min_element(hosts) - hosts.begin();
    if (next[layer] == network.size()) return regions;
    const SwitchIndex at = centres[layer].order()[next[layer]++];
    if (taken[at]) continue;
    taken[at] = true;
    regions.layers[at] = layer;
    hosts[layer] += network.hosts(at);
  }
}

struct WantedTurn {
  Turn turn;
  std::uint64_t paths = 0;
};

/// The turns that unhindered routes take to the hosts of one region, the busiest first.
std::vector<WantedTurn> wanted_turns(const Paths& unhindered, const Regions& regions, Layer layer,
                                     const TurnSet& numbering) {
  const Network& network = unhindered.network();
  std::vector<WantedTurn> wanted(numbering.turn_count());
  Flows flows(network);
  for (TargetIndex index = 0; index < *unhindered.followers().begin(); ++index) {
    if (regions.layers[unhindered.target(index).home] != layer) continue;
    flows.count(unhindered.exits(index));
    for (const auto& [in, paths] : flows.loads()) {
      const Turn turn{in, exit_of(network, unhindered.exits(index), network.to(in))};
      if (turn.out == no_channel) continue;
      WantedTurn& entry = wanted[numbering.index_of(turn)];
      entry = {turn, entry.paths + paths};
    }
  }
  std::erase_if(wanted, [](const WantedTurn& entry) { return entry.paths == 0; });
  std::ranges::stable_sort(wanted, std::greater{}, &WantedTurn::paths);
  return wanted;
}

/// Reserves the turns that nine tenths of all paths want, before rare ones can stand in their way.
void hold_busiest(std::span<const WantedTurn> wanted, TurnSet& turns) {
  std::uint64_t total = 0;
  for (const WantedTurn& each : wanted) total += each.paths;
  std::uint64_t served = 0;
  for (const WantedTurn& each : wanted) {
    served += each.paths;
    if (10 * served > 9 * total) return;
    turns.hold(each.turn);
  }
}

/// Routes each LID in the layer of its region. All layers escape along the same tree, so that
/// multicast can use it on any SL.
class NueRouter : public Router {
 public:
  NueRouter(const Paths& unhindered, const SpanningTree& tree, const Regions& regions)
      : regions_(regions) {
    for (std::size_t layer = 0; layer < regions.count; ++layer) {
      TurnSet turns(unhindered.network(), tree);
      turns.hold_tree(tree);
      hold_busiest(wanted_turns(unhindered, regions, layer, turns), turns);
      layers_.emplace_back(unhindered.network(), tree, std::move(turns));
    }
  }

  void route(const Target& target, PathSearch& search, Exits exits) override {
    layers_[regions_.layers[target.home]].route(target, search, exits);
  }
  void discard(const Target& target, ConstExits exits) override {
    layers_[regions_.layers[target.home]].discard(target, exits);
  }
  void begin_round() override {
    for (SafeRouter& layer : layers_) layer.begin_round();
  }

 private:
  const Regions& regions_;
  std::vector<SafeRouter> layers_;
};

}  // namespace

RoutingResult route_nue(const RoutingInput& input) {
  const Network network(input, input.settings.avoid_throttled_links);
  const Paths unrouted(network, input);
  const Effort effort = effort_for(unrouted);
  const auto roots = root_candidates(network, effort.attempts);

  const LayerVls vls = find_layer_vls(input);
  const std::size_t asked = input.settings.nue_max_num_vls;
  const std::size_t most_layers = std::min(asked == 0 ? sl_count : asked, vls.layer_count());
  const Regions regions = divide(network, roots.front(), most_layers);

  Paths unhindered = unrouted;
  Router any_path;
  balance(unhindered, any_path, 1, 0);
  std::vector<Paths> attempts(effort.attempts, unrouted);
  const unsigned best = best_attempt(effort.attempts, [&](unsigned attempt) {
    const SpanningTree tree(network, roots[attempt % roots.size()]);
    NueRouter router(unhindered, tree, regions);
    Contention contention = balance(attempts[attempt], router, effort.rounds, attempt);
    route_unloaded(attempts[attempt], router, unrouted.bare_switches());
    return contention;
  });

  const SpanningTree tree(network, roots[best % roots.size()]);
  Routes routes = make_routes(input, "nue", attempts[best], &tree);
  if (regions.count > 1) {
    LayerTable layers(*input.graph, false);
    for (const Target& target : unrouted.targets())
      layers.set(0, target.lid, regions.layers[target.home]);
    steer(routes, input.qos, std::span(vls.usable).first(regions.count), std::move(layers));
  }
  if (asked != 1 && !input.qos.enabled) {
    routes.warnings.push_back(
        fmt::format("nue uses one VL although nue_max_num_vls is {}: {}", asked, vls.limit));
  }
  return routes;
}

}  // namespace weft
