#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <random>

#include "core/stages/routing/distances.hpp"
#include "tests/unit/general_routing/scene.hpp"

namespace weft::testing {
namespace {

/// A fabric with cables pulled, added and held back, switches with no host, and random settings.
Scene damaged_scene(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](std::size_t count) { return unsigned(random() % count); };
  const std::array shapes{"ft2:6",
                          "ft3:4",
                          "torus:3x4",
                          "torus:3x3x3",
                          "mesh:4x4",
                          "ring:9",
                          "dragonfly:3,global=1",
                          "random:20,degree=3",
                          "random:14,degree=5"};
  Blueprint blueprint = blueprint_of(fmt::format(
      "{},hosts=2,remove={},seed={}", shapes.at(seed % shapes.size()), 0.05 * below(6), seed));
  const auto switches = switches_in(blueprint);
  for (unsigned count = below(5); count > 0; --count) {
    const NodeIndex a = switches[below(switches.size())];
    const NodeIndex neighbour = blueprint.nodes[a].ports.back().peer;
    const bool parallel = below(2) == 0 && std::ranges::count(switches, neighbour) != 0;
    const NodeIndex b = parallel ? neighbour : switches[below(switches.size())];
    if (a != b) add_cable(blueprint, a, b);
  }
  for (NodeIndex host = 1; host < switches.front(); ++host) {
    if (below(3) == 0) blueprint.disconnect(host, 1);
  }

  Scene scene(blueprint, below(3), 1 + below(4));
  Subnet subnet = scene.graph->subnet();
  for (const auto& link : scene.graph->links()) {
    if (seed % 4 != 0 || below(8) != 0) continue;
    const PortIndex port = scene.graph->node(link.from).port(link.port);
    subnet.hold_back(port);
  }
  scene.graph = std::make_shared<SwitchGraph>(std::make_shared<const Subnet>(std::move(subnet)));
  scene.qos.enabled = below(4) != 0;
  scene.settings.nue_max_num_vls = below(4);
  scene.settings.lash_start_vl = below(6) == 0 ? 1 : 0;
  return scene;
}

void expect_shortest_paths_to_hosts(const Scene& scene, const Routes& routes) {
  const SwitchDistances distances(*scene.graph);
  for (const auto& host : scene.hosts()) {
    for (const SwitchIndex at : scene.graph->switches()) {
      if (distances.between(at, host.home) == no_way) continue;
      ASSERT_EQ(scene.path(routes, at, host.lids.last()).size(), distances.between(at, host.home));
    }
  }
}

/// Groups on SL 0, all at once, must each be joined and close no loop with unicast or each other.
void expect_room_for_multicast(const Scene& scene, const Routes& routes, const Proof& proof) {
  DependencyGraph dependencies = proof.dependencies();
  const auto islands = find_islands(*scene.graph);
  for (const unsigned step : {1, 2, 5}) {
    std::vector<SwitchIndex> members;
    for (SwitchIndex at = 0; at < scene.graph->size(); at += step) {
      if (islands[at] == 0) members.push_back(at);
    }
    const MulticastLinks links = routes.hooks->multicast_tree(members).value();
    std::map<SwitchIndex, unsigned> degrees{{members.front(), 0}};
    for (const auto link : links) {
      ++degrees[scene.graph->links()[link].from];
      ++degrees[scene.graph->links()[link].to];
    }
    EXPECT_EQ(degrees.size(), links.size() + 1);
    for (const SwitchIndex member : members) EXPECT_TRUE(degrees.contains(member));
    for (const auto& [at, degree] : degrees)
      EXPECT_TRUE(degree > 1 || std::ranges::count(members, at) != 0) << "a needless branch";
    EXPECT_TRUE(dependencies.try_add_tree(links, members, Sl{0}));
  }
}

class OnDamagedGraphs : public ::testing::TestWithParam<std::string> {};

TEST_P(OnDamagedGraphs, KeepsItsPromisesOrRefusesWithAReason) {
  const std::string& engine = GetParam();
  const bool may_refuse = engine == "dfsssp" || engine == "lash";
  const char* more = std::getenv("WEFT_TEST_SEEDS");
  const unsigned seeds = more == nullptr ? 90 : std::stoul(more);
  unsigned routed = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const Scene scene = damaged_scene(seed);
    const RoutingResult result = scene.attempt(engine);
    if (const auto* refusal = std::get_if<Refusal>(&result)) {
      ASSERT_TRUE(may_refuse) << refusal->reason;
      EXPECT_THAT(refusal->reason, ::testing::ContainsRegex("QoS is off|runs [0-9]+ data VL"));
      continue;
    }
    ++routed;
    const auto& routes = std::get<Routes>(result);
    const Proof proof = scene.proof(routes);
    ASSERT_EQ(proof.between_all().missing_routes, 0);
    if (engine != "nue") expect_shortest_paths_to_hosts(scene, routes);
    if (engine == "nue" || may_refuse) {
      ASSERT_TRUE(proof.flawless()) << proof.failure();
      expect_room_for_multicast(scene, routes, proof);
    }
  }
  EXPECT_GT(routed, seeds / 2);
}

TEST_P(OnDamagedGraphs, GivesTheSameResultOnAnyNumberOfThreads) {
  const Scene scene("random:70,degree=6,hosts=1,remove=0.1");
  const tbb::global_control allow(tbb::global_control::max_allowed_parallelism, 5);
  const auto on = [&](int threads) {
    return tbb::task_arena(threads).execute([&] { return scene.route(GetParam()); });
  };
  const Routes one = on(1);
  const Routes many = on(5);
  EXPECT_TRUE(one.tables == many.tables);
  for (const auto& from : scene.hosts()) {
    for (const auto& to : scene.hosts()) {
      ASSERT_EQ(one.hooks->path_sl(from.end_port, to.lids.base, Sl{0}),
                many.hooks->path_sl(from.end_port, to.lids.base, Sl{0}));
    }
  }
}

TEST_P(OnDamagedGraphs, RoutesFabricsWithOneSwitchOrNoneOrNoHost) {
  Blueprint back_to_back = blueprint_of("mesh:1,hosts=2");
  back_to_back.disconnect(0, 1);
  back_to_back.disconnect(1, 1);
  back_to_back.connect(0, 1, 1, 1);
  for (Scene scene : {Scene(back_to_back), Scene("mesh:1,hosts=2"), Scene("mesh:3x2,hosts=0")}) {
    scene.settings.nue_max_num_vls = 0;
    EXPECT_EQ(scene.proof(scene.route(GetParam())).between_all().missing_routes, 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Engine, OnDamagedGraphs,
                         ::testing::Values("nue", "sssp", "dfsssp", "lash", "dor"),
                         [](const auto& test) { return test.param; });

TEST(Nue, RoutesOnOneVlWhereItsSearchStrandsSwitches) {
  for (const char* shape : {"torus:6x6x6,hosts=1", "torus:12x12,hosts=1,remove=0.1",
                            "random:150,degree=3,hosts=1", "ring:60,hosts=1"}) {
    const Scene scene(shape, 0, 1);
    EXPECT_TRUE(prove_on_one_vl(scene.route("nue")).flawless()) << shape;
  }
}

}  // namespace
}  // namespace weft::testing
