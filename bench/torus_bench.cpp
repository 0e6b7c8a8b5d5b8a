// Times torus-2QoS. `scripts/compare-torus` sets the first figure beside OpenSM's.

#include <benchmark/benchmark.h>

#include "core/stages/routing/install/installed_routes.hpp"
#include "core/stages/routing/torus/engine.hpp"
#include "core/stages/routing/torus/inference.hpp"
#include "core/sweep/plan/dry_run.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft {
namespace {

/// A cube with four hosts on each switch, and the settings for it.
struct Cube {
  explicit Cube(const benchmark::State& state, bool lacks_a_switch = false) {
    Blueprint blueprint = testing::blueprint_of(fmt::format("torus:{0}x{0}x{0}", state.range()));
    settings.torus = std::make_shared<TorusConfig>(*infer_torus(testing::make_graph(blueprint)));
    const NodeIndex last = blueprint.nodes.size() - 1;
    for (std::size_t port = 1; lacks_a_switch && port < blueprint.nodes[last].ports.size();
         ++port) {
      blueprint.disconnect(last, port);
    }
    subnet = testing::make_subnet(survey(blueprint));
  }

  std::shared_ptr<const Subnet> subnet;
  RoutingSettings settings{.engines = {{std::string(torus_engine_name), route_torus}},
                           .no_fallback = true};
  QosSettings qos{.enabled = true};
};

/// From the subnet to all forwarding tables and the multicast tree.
void route(benchmark::State& state) {
  const Cube cube(state);
  while (state.KeepRunning()) {
    const auto graph = std::make_shared<const SwitchGraph>(cube.subnet);
    const RoutingResult result = route_torus({graph, cube.settings, cube.qos});
    if (!std::holds_alternative<Routes>(result)) state.SkipWithError("refused");
  }
}

/// The same, then the QoS tables and the proof.
void plan(benchmark::State& state, bool lacks_a_switch) {
  const Cube cube(state, lacks_a_switch);
  while (state.KeepRunning()) {
    if (!plan_routes(cube.subnet, cube.settings, cube.qos).routed()) state.SkipWithError("refused");
  }
}

/// The routes, QoS tables and proof after the loss of one cable, in each dimension in turn.
void repair(benchmark::State& state) {
  const Cube cube(state);
  InstalledRoutes whole;
  const auto graph = whole.decide({cube.subnet, cube.settings, cube.qos, {}}).plan.routes->graph;
  const auto links = graph->links(graph->size() / 2);
  std::size_t turn = 0;
  while (state.KeepRunning()) {
    state.PauseTiming();
    const auto& link = links[turn++ % links.size()];
    const PortIndex port = graph->node(link.from).port(link.port);
    const auto subnet = testing::make_subnet(*without_cables(graph->topology(), {&port, 1}));
    InstalledRoutes installed = whole;
    state.ResumeTiming();
    if (!installed.decide({subnet, cube.settings, cube.qos, {}}).plan.routed())
      state.SkipWithError("refused");
  }
}

void infer(benchmark::State& state) {
  const auto graph = std::make_shared<const SwitchGraph>(Cube(state).subnet);
  while (state.KeepRunning()) benchmark::DoNotOptimize(infer_torus(graph));
}

void both_sizes(benchmark::internal::Benchmark* each) {
  each->Arg(8)->Arg(16)->Unit(benchmark::kMillisecond)->MeasureProcessCPUTime()->UseRealTime();
}

BENCHMARK(route)->Apply(both_sizes);
BENCHMARK_CAPTURE(plan, whole, false)->Apply(both_sizes);
BENCHMARK_CAPTURE(plan, failed_switch, true)->Apply(both_sizes);
BENCHMARK(repair)->Apply(both_sizes)->Iterations(6);
BENCHMARK(infer)->Apply(both_sizes);

}  // namespace
}  // namespace weft
