#include <set>

#include "core/stages/routing/quality.hpp"
#include "core/stages/routing/routing_files.hpp"
#include "tests/unit/general_routing/scene.hpp"

namespace weft::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;

/// Two switches with these many hosts each and cables between them.
Blueprint dumbbell(unsigned hosts, unsigned cables) {
  Blueprint blueprint = blueprint_of(fmt::format("mesh:2,hosts={}", hosts));
  const auto switches = switches_in(blueprint);
  for (; cables > 1; --cables) add_cable(blueprint, switches[0], switches[1]);
  return blueprint;
}

/// By link: the number of paths from switches with hosts to the base LIDs of hosts.
std::vector<unsigned> loads(const Scene& scene, const Routes& routes) {
  std::vector<unsigned> by_link(scene.graph->links().size());
  for (const SwitchIndex at : scene.graph->switches()) {
    if (scene.graph->host_count(at) == 0) continue;
    for (const auto& host : scene.hosts()) {
      for (const auto link : scene.path(routes, at, host.lids.base)) ++by_link[link];
    }
  }
  return by_link;
}

class BalancedEngine : public ::testing::TestWithParam<std::string> {};

TEST_P(BalancedEngine, LoadsAPerfectTreeEvenly) {
  const Scene scene("ft2:8");
  EXPECT_THAT(loads(scene, scene.route(GetParam())), Each(7));
}

TEST_P(BalancedEngine, SendsTheLidsOfOnePortOverDifferentSpines) {
  const Scene scene("ft2:8", 2);
  const Routes routes = scene.route(GetParam());
  for (const auto& from : scene.hosts()) {
    for (const auto& to : scene.hosts()) {
      std::set<PortNumber> ports;
      for (unsigned offset = 0; offset < 4; ++offset)
        ports.insert(routes.tables.port(from.home, to.lids.base + offset));
      ASSERT_EQ(ports.size(), from.home == to.home ? 1 : 4);
    }
  }
  EXPECT_THAT(loads(scene, routes), Each(7));
}

TEST_P(BalancedEngine, KeepsAnyTwoIoOrComputeNodesOnDifferentCables) {
  Scene scene(dumbbell(4, 2));
  const auto hosts = scene.graph->endpoints(1).subspan(1);
  for (const auto list : {&RoutingFiles::io_nodes, &RoutingFiles::compute_nodes}) {
    for (const auto& other : hosts.subspan(1)) {
      RoutingFiles files;
      for (const auto& host : {hosts[0], other})
        (files.*list).push_back(scene.graph->topology().port(host.end_port).guid);
      scene.settings.files = std::make_shared<RoutingFiles>(files);
      const Routes routes = scene.route(GetParam());
      EXPECT_NE(routes.tables.port(0, hosts[0].lids.base), routes.tables.port(0, other.lids.base));
      EXPECT_THAT(loads(scene, routes), Each(2));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Engine, BalancedEngine, ::testing::Values("nue", "sssp", "dfsssp", "lash"),
                         [](const auto& test) { return test.param; });

TEST(GeneralEngines, ShareParallelCablesEvenly) {
  const Scene scene(dumbbell(6, 3));
  for (const char* engine : {"nue", "sssp", "dfsssp", "lash", "dor"})
    EXPECT_THAT(loads(scene, scene.route(engine)), Each(2)) << engine;
}

TEST(GeneralEngines, AvoidThrottledLinksUnlessNothingElseConnects) {
  for (const std::string shape : {"ring:4,hosts=1", "mesh:4,hosts=1"}) {
    Scene scene(shape);
    Topology topology = scene.graph->topology();
    const PortIndex port = scene.graph->node(0).port(scene.graph->links()[0].port);
    for (const PortIndex end : {port, topology.port(port).peer})
      topology.port(end).info.width_active = link_width::x1;
    scene.graph = std::make_shared<SwitchGraph>(make_subnet(std::move(topology)));
    for (const char* engine : {"nue", "sssp", "dfsssp"}) {
      scene.settings.avoid_throttled_links = false;
      EXPECT_GT(loads(scene, scene.route(engine))[0], 0);
      scene.settings.avoid_throttled_links = true;
      const Routes routes = scene.route(engine);
      EXPECT_TRUE(scene.proof(routes).flawless());
      EXPECT_EQ(loads(scene, routes)[0] == 0, shape.starts_with("ring")) << engine;
      EXPECT_THAT(routes.notes,
                  Contains(HasSubstr("1 throttled link")).Times(shape.starts_with("ring") ? 1 : 0));
    }
  }
}

TEST(GeneralEngines, BeatOpenSmsBandwidthOnShapesLikeThoseItWasMeasuredOn) {
  struct Case {
    const char* shape;
    const char* engine;
    double opensm;
  };
  for (const Case& row :
       {Case{"ft3:8,remove=0.04", "nue", 0.65}, Case{"ft3:8,remove=0.04", "dfsssp", 0.66},
        Case{"random:40,degree=5", "nue", 0.47}, Case{"random:40,degree=5", "lash", 0.51},
        Case{"random:40,degree=5", "dfsssp", 0.52}}) {
    EXPECT_GT(effective_bisection_bandwidth(Scene(row.shape).route(row.engine)), row.opensm)
        << row.engine << " on " << row.shape;
  }
}

TEST(Sssp, AddsNoLoopToATreeForSwitchLidsOrMulticast) {
  const Scene scene("ft3:6");
  const Routes routes = scene.route("sssp");
  const Proof proof = prove_on_one_vl(routes);
  EXPECT_TRUE(proof.flawless());
  const std::vector all(scene.graph->switches().begin(), scene.graph->switches().end());
  EXPECT_TRUE(DependencyGraph(proof.dependencies())
                  .try_add_tree(routes.hooks->multicast_tree(all).value(), all, Sl{0}));
}

TEST(Dor, HasNoLoopOnMeshesAndHypercubesEvenWithMulticast) {
  for (const char* shape : {"mesh:5x4,hosts=1", "mesh:4x3x5,hosts=1", "mesh:2x2x2x2x2,hosts=1"}) {
    const Scene scene(shape);
    const Routes routes = scene.route("dor");
    const Proof proof = prove_on_one_vl(routes);
    EXPECT_TRUE(proof.flawless()) << shape;
    const std::vector all(scene.graph->switches().begin(), scene.graph->switches().end());
    EXPECT_TRUE(DependencyGraph(proof.dependencies())
                    .try_add_tree(routes.hooks->multicast_tree(all).value(), all, Sl{0}))
        << shape;
  }
}

TEST(Dor, ItsLoopOnATorusIsFoundByTheProof) {
  const Scene scene("torus:5x5,hosts=1");
  const Proof proof = scene.proof(scene.route("dor"));
  EXPECT_TRUE(proof.reaches_all_hosts());
  EXPECT_FALSE(proof.loop_free());
}

TEST(Dor, ThePortSearchOrderMendsAMeshThatIsCabledInconsistently) {
  // Port 1 has the host. Two opposite corners have their dimensions swapped.
  Blueprint blueprint = blueprint_of("mesh:2x2,hosts=1");
  const auto switches = switches_in(blueprint);
  RoutingFiles files;
  for (const NodeIndex at : {switches[0], switches[3]}) {
    const auto ports = blueprint.nodes[at].ports;
    for (const PortNumber port : {2, 3}) blueprint.disconnect(at, port);
    for (const PortNumber port : {2, 3})
      blueprint.connect(at, 5 - port, ports[port].peer, ports[port].peer_port);
    files.port_orders[blueprint.nodes[at].guid] = {3};
  }
  Scene scene(blueprint);
  EXPECT_FALSE(prove_on_one_vl(scene.route("dor")).loop_free());
  scene.settings.files = std::make_shared<RoutingFiles>(files);
  EXPECT_TRUE(prove_on_one_vl(scene.route("dor")).flawless());
}

TEST(Dor, GoesRoundAHeavyHopInThatDirectionOnly) {
  Scene scene("ring:4,hosts=1");
  const auto& heavy = scene.graph->links()[0];
  RoutingFiles files;
  files.hop_weights[{scene.graph->node(heavy.from).guid(), heavy.port}] = 4;
  scene.settings.files = std::make_shared<RoutingFiles>(files);
  const Routes routes = scene.route("dor");
  const auto lid_at = [&](SwitchIndex at) { return scene.graph->endpoints(at).back().lids.base; };
  EXPECT_EQ(scene.path(routes, heavy.from, lid_at(heavy.to)).size(), 3);
  EXPECT_EQ(scene.path(routes, heavy.to, lid_at(heavy.from)).size(), 1);
}

}  // namespace
}  // namespace weft::testing
