#include "core/stages/routing/planner.hpp"
#include "tests/unit/general_routing/scene.hpp"

namespace weft::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class LayeredEngine : public ::testing::TestWithParam<std::string> {
 protected:
  LayeredEngine() { scene.settings.nue_max_num_vls = 2; }

  /// Shortest paths round this ring need exactly two VLs.
  Scene scene{"ring:7,hosts=1"};
};

TEST_P(LayeredEngine, EverySlMappedToVl0IsOverriddenWithAWarning) {
  scene.qos.common.sl2vl = Sl2VlMap{};
  const Routes routes = scene.route(GetParam());
  EXPECT_TRUE(scene.proof(routes).flawless());
  EXPECT_FALSE(prove_on_one_vl(routes).holds());
  EXPECT_THAT(routes.warnings, ElementsAre(HasSubstr("overrides the configured sl2vl")));
  const auto& host = scene.hosts().front();
  EXPECT_EQ(scene.maps(routes).sl2vl(host.end_port, 0), Sl2VlMap{});
}

TEST_P(LayeredEngine, NoLoopIsInstalledWithQosOffOrOnOneVl) {
  for (const bool qos : {false, true}) {
    Scene narrow("ring:7,hosts=1", 0, qos ? 1 : 5);
    narrow.qos.enabled = qos;
    narrow.settings = scene.settings;
    narrow.settings.engines = {find_engine(GetParam()).value()};
    const RoutingPlan plan =
        plan_routes(std::make_shared<Subnet>(narrow.graph->subnet()), narrow.settings, narrow.qos);
    ASSERT_TRUE(plan.routed());
    EXPECT_TRUE(prove_on_one_vl(*plan.routes).holds());
    if (GetParam() == "nue") {
      EXPECT_THAT(plan.refusals, IsEmpty());
      EXPECT_EQ(plan.routes->warnings.size(), qos ? 0 : 1);
    } else {
      EXPECT_THAT(plan.refusals.at(0).reason,
                  AllOf(HasSubstr("more than 1 VL "),
                        HasSubstr(qos ? "runs 1 data VL (see max_op_vls)" : "QoS is off")));
    }
  }
}

TEST_P(LayeredEngine, OverridesMapsThatThePolicySetsOnSinglePorts) {
  QosOverrides overrides;
  for (const auto& link : scene.graph->links()) {
    for (PortNumber input = 0; input < 4; ++input)
      overrides[scene.graph->node(link.from).port(link.port)].sl2vl[input] = Sl2VlMap{};
  }
  const Routes routes = scene.route(GetParam());
  EXPECT_TRUE(
      prove(routes, QosTables(scene.graph->subnet(), scene.qos, overrides, *routes.hooks)).holds());
}

TEST_P(LayeredEngine, SkipsVlsThatWouldStallOrDrop) {
  EXPECT_EQ(scene.path_sls(scene.route(GetParam()), Sl{5}), 0b11);
  PortQos qos = scene.qos.resolve(PortClass::adapter);
  qos.vlarb_low[1].weight = 0;
  qos.sl2vl.set(Sl{2}, drop_vl);
  scene.qos.common.vlarb_low = qos.vlarb_low;
  scene.qos.classes[raw(PortClass::adapter)].sl2vl = qos.sl2vl;
  const Routes routes = scene.route(GetParam());
  EXPECT_EQ(scene.path_sls(routes), 0b1001);
  EXPECT_TRUE(scene.proof(routes).flawless());
}

TEST_P(LayeredEngine, NeedsNoVlsOnLinksToHosts) {
  Subnet subnet = scene.graph->subnet();
  for (const auto& host : scene.hosts()) {
    subnet.parameters.edit(host.end_port).data_vls = 1;
    subnet.parameters.edit(subnet.usable_peer(host.end_port)).data_vls = 1;
  }
  scene.graph = std::make_shared<SwitchGraph>(std::make_shared<const Subnet>(subnet));
  const Routes routes = scene.route(GetParam());
  EXPECT_EQ(scene.path_sls(routes), 0b11);
  EXPECT_TRUE(scene.proof(routes).flawless());
}

TEST_P(LayeredEngine, MulticastOnAnySlThatIsNoLayerAddsNoLoop) {
  Scene two_vls("ring:7,hosts=1", 0, 2);
  two_vls.settings = scene.settings;
  const Routes routes = two_vls.route(GetParam());
  DependencyGraph dependencies = two_vls.proof(routes).dependencies();
  const std::vector members(two_vls.graph->switches().begin(), two_vls.graph->switches().end());
  const MulticastLinks tree = routes.hooks->multicast_tree(members).value();
  for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
    if (sl == 1 && GetParam() != "nue") continue;
    EXPECT_TRUE(dependencies.try_add_tree(tree, members, Sl{sl})) << "SL " << int{sl};
  }
}

INSTANTIATE_TEST_SUITE_P(Engine, LayeredEngine, ::testing::Values("nue", "dfsssp", "lash"),
                         [](const auto& test) { return test.param; });

TEST(LayerVls, OneLayerLeavesTheSlToThePolicy) {
  const Scene tree("ft3:4");
  for (const char* engine : {"nue", "sssp", "dfsssp", "dor"}) {
    const Routes routes = tree.route(engine);
    EXPECT_FALSE(routes.hooks->shapes_sl2vl()) << engine;
    EXPECT_EQ(tree.path_sls(routes, Sl{5}), bit_of(Sl{5})) << engine;
    EXPECT_TRUE(prove_on_one_vl(routes).holds()) << engine;
  }
}

TEST(LayerVls, ARefusalNamesTheVlsThatArbitrationStarves) {
  Scene scene("ring:7,hosts=1");
  scene.qos.common.vlarb_low = VlArbTable{};
  EXPECT_THAT(scene.refusal("dfsssp"), HasSubstr("for VL 1, 2, 3, 4, 5, 6, 7 the arbitration"));
}

TEST(Nue, UsesTheLeastOfTheOptionAndTheOperationalVls) {
  Scene scene("torus:4x4,hosts=1", 0, 3);
  for (const auto& [asked, sls] : {std::pair{1, 0b1}, {3, 0b111}, {8, 0b1111}, {0, 0b1111}}) {
    scene.settings.nue_max_num_vls = asked;
    const Routes routes = scene.route("nue");
    EXPECT_EQ(scene.path_sls(routes), sls) << asked;
    EXPECT_TRUE(scene.proof(routes).flawless()) << asked;
  }
}

TEST(Lash, StartsAtTheGivenVlOrRefuses) {
  Scene scene("ring:7,hosts=1");
  scene.settings.lash_start_vl = 6;
  const Routes routes = scene.route("lash");
  EXPECT_EQ(scene.path_sls(routes), 0b1100'0000);
  EXPECT_TRUE(scene.proof(routes).flawless());
  scene.settings.lash_start_vl = 7;
  EXPECT_THAT(scene.refusal("lash"), HasSubstr("lash_start_vl is 7"));
  scene.settings.lash_start_vl = 8;
  EXPECT_THAT(scene.refusal("lash"), HasSubstr("cannot start at VL 8"));

  Scene line("mesh:4,hosts=1");
  line.settings.lash_start_vl = 3;
  EXPECT_EQ(line.path_sls(line.route("lash")), 0b1000);
}

TEST(Lash, GivesBothDirectionsTheSameSl) {
  const Scene scene("random:24,degree=4,hosts=1", 1);
  const Routes routes = scene.route("lash");
  EXPECT_GT(std::popcount(scene.path_sls(routes)), 1);
  for (const auto& a : scene.graph->endpoints()) {
    for (const auto& b : scene.graph->endpoints()) {
      ASSERT_EQ(routes.hooks->path_sl(a.end_port, b.lids.last(), Sl{0}),
                routes.hooks->path_sl(b.end_port, a.lids.base, Sl{0}));
    }
  }
}

TEST(Lash, FallsBackToDimensionOrderOnAMeshWithOneVl) {
  const Scene scene("mesh:5x5,hosts=2", 0, 1);
  const Routes routes = scene.route("lash");
  EXPECT_TRUE(routes.tables == scene.route("dor").tables);
  EXPECT_THAT(routes.notes, ElementsAre(HasSubstr("order of ports")));
}

}  // namespace
}  // namespace weft::testing
