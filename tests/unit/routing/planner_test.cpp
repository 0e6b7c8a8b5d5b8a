#include <gmock/gmock.h>

#include "core/stages/routing/quality.hpp"
#include "tests/unit/routing/fabrics.hpp"

namespace weft::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

auto refusal(const char* engine, const char* reason) {
  return AllOf(Field(&EngineRefusal::engine, engine),
               Field(&EngineRefusal::reason, HasSubstr(reason)));
}

TEST(Planner, TakesTheFirstEngineWhoseRoutesHold) {
  const RoutingPlan plan =
      plan_routes(subnet_of("ring:8"), with_engines({"ftree", "minhop", "UpDn", "nue"}, false), {});
  ASSERT_TRUE(plan.routed());
  EXPECT_EQ(plan.routes->engine, "updn");
  EXPECT_TRUE(plan.proof->holds());
  EXPECT_THAT(plan.refusals,
              ElementsAre(refusal("ftree", "no tree"), refusal("minhop", "credit loop")));
}

TEST(Planner, FallsBackOnAutoUnlessToldNotTo) {
  const RoutingPlan plan = plan_routes(subnet_of("ring:8"), with_engines({"ftree"}, false), {});
  ASSERT_TRUE(plan.routed());
  EXPECT_THAT(plan.routes->notes.front(), HasSubstr("auto chose"));
  EXPECT_FALSE(plan_routes(subnet_of("ring:8"), with_engines({"ftree"}, true), {}).routed());
}

TEST(Planner, NeverInstallsALoopUnasked) {
  RoutingSettings settings = with_engines({"minhop"}, true);
  EXPECT_THAT(plan_routes(subnet_of("ring:8"), settings, {}).refusals,
              ElementsAre(refusal("minhop", "allow_credit_loops TRUE")));
  settings.allow_credit_loops = true;
  const RoutingPlan plan = plan_routes(subnet_of("ring:8"), settings, {});
  ASSERT_TRUE(plan.routed());
  EXPECT_THAT(plan.routes->warnings, Contains(HasSubstr("credit loop")));
  EXPECT_FALSE(find_engine("ftre"));
}

/// Sends by SL 1 whatever goes to the upper half of a ring of eight, and leaves the maps alone.
class TwoLayers : public RoutingHooks {
 public:
  explicit TwoLayers(Graph graph) : graph_(std::move(graph)) {}
  bool shapes_path_sl() const override { return true; }
  Sl path_sl(PortIndex /*source*/, Lid destination, Sl /*hint*/) const override {
    return graph_->home_of(graph_->subnet().lids.owner(destination)) < 4 ? Sl{0} : Sl{1};
  }

 private:
  Graph graph_;
};

TEST(Planner, LayersCountOnlyIfTheMapsInForceKeepThemApart) {
  const auto layered = [](const RoutingInput& input) -> RoutingResult {
    Routes routes = route("minhop", input.graph);
    routes.hooks = std::make_shared<TwoLayers>(input.graph);
    return routes;
  };
  const RoutingSettings settings{.engines = {{"layers", layered}}, .no_fallback = true};
  const QosSettings on{.enabled = true};
  EXPECT_TRUE(plan_routes(subnet_of("ring:8"), settings, on).routed());
  EXPECT_FALSE(plan_routes(subnet_of("ring:8", 1), settings, on).routed());
  EXPECT_THAT(plan_routes(subnet_of("ring:8"), settings, {}).refusals,
              ElementsAre(refusal("layers", "qos TRUE")));
  const QosSettings all_on_vl0{.enabled = true, .common = {.sl2vl = Sl2VlMap{}}};
  EXPECT_THAT(plan_routes(subnet_of("ring:8"), settings, all_on_vl0).refusals,
              ElementsAre(refusal("layers", "qos_sl2vl")));
}

TEST(Planner, AnEngineThatThrowsHasOnlyRefused) {
  const auto broken = [](const RoutingInput&) -> RoutingResult { throw std::out_of_range("gone"); };
  const RoutingPlan plan = plan_routes(subnet_of("ft2:4"), {.engines = {{"broken", broken}}}, {});
  EXPECT_TRUE(plan.routed());
  EXPECT_THAT(plan.refusals, ElementsAre(refusal("broken", "gone")));
}

TEST(Planner, NoEngineFailsOnASwitchThatWasOnlyHalfSeen) {
  for (const char* shape : {"ft3:4", "torus:3x3,hosts=1"}) {
    const auto whole = subnet_of(shape);
    const SwitchGraph graph(whole);
    for (const SwitchIndex lost : graph.switches()) {
      // It got no LID, and all but one of its links never came up.
      Subnet subnet = *whole;
      subnet.lids.release(graph.node(lost).first_port);
      for (const auto& link : graph.links(lost).subspan(lost % 2)) {
        subnet.hold_back(graph.node(link.from).port(link.port));
      }
      const auto damaged = std::make_shared<const Subnet>(std::move(subnet));
      for (const std::string_view name : engine_names()) {
        const RoutingPlan plan = plan_routes(damaged, with_engines({name}, false), {});
        EXPECT_TRUE(plan.routed()) << name;
        EXPECT_THAT(
            plan.refusals,
            ::testing::Not(Contains(Field(&EngineRefusal::reason, HasSubstr("internal error")))));
      }
    }
  }
}

TEST(Planner, RoutesAFabricWithOneSwitchOrNone) {
  Blueprint pair;
  add_node(pair, NodeType::adapter, "a");
  add_node(pair, NodeType::adapter, "b");
  add_cable(pair, "a", "b");
  Blueprint bare;
  add_node(bare, NodeType::switch_node, "switch");
  Blueprint star = bare;
  add_hosts(star, "switch", 3);
  for (const Blueprint& fabric : {pair, bare, star}) {
    for (const char* name : {"auto", "minhop", "updn", "dnup", "ftree"}) {
      const RoutingPlan plan =
          plan_routes(make_subnet(survey(fabric), 1), with_engines({name}, true), {});
      ASSERT_TRUE(plan.routed()) << name;
      EXPECT_TRUE(plan.proof->flawless());
      EXPECT_THAT(plan.routes->warnings, IsEmpty());
    }
  }
}

TEST(Planner, NamesTheKeysThatTheEngineDoesNotFollow) {
  RoutingSettings settings = with_engines({"nue"}, true);
  settings.files = with_files({.roots = {Guid{1}}}).files;
  settings.scatter_ports = 8;
  settings.avoid_throttled_links = true;
  EXPECT_THAT(plan_routes(subnet_of("ring:4"), settings, {}).routes->warnings,
              ElementsAre("not honoured by the engine nue: root_guid_file, scatter_ports"));
}

TEST(Auto, SaysWhatItRecognised) {
  for (const auto& [shape, kind] :
       {std::pair{"ft3:6,remove=0.05", "the fabric is a tree"},
        {"dragonfly:4,global=2,hosts=1", "a dragonfly of 9 groups"},
        {"dragonfly:6,global=1,hosts=1,remove=0.03", "a dragonfly of 7 groups"},
        {"torus:5x5,hosts=1,remove=0.03", "the fabric is a `torus 5 5"},
        {"random:20,degree=4,hosts=1", "no tree, torus or dragonfly"}}) {
    EXPECT_THAT(route("auto", graph_of(shape)).notes.front(), HasSubstr(kind));
  }
}

TEST(Auto, TriesNoOtherEngineOnALargeTorus) {
  const Routes routes = route("auto", graph_of("torus:11x10x10,hosts=1"), {}, {.enabled = true});
  EXPECT_EQ(routes.engine, "torus-2QoS");
  EXPECT_THAT(routes.notes.front(), ::testing::Not(HasSubstr("nue")));
}

TEST(Auto, TakesVlsOnlyIfTheSiteHasNoUseForThem) {
  const Graph graph = graph_of("random:24,degree=3,hosts=2");
  const Routes layered = route("auto", graph, {}, {.enabled = true});
  EXPECT_TRUE(layered.hooks->shapes_path_sl());
  for (const Routes& routes :
       {route("auto", graph),
        route("auto", graph, with_files({.assign_sls = true}), {.enabled = true}),
        route("auto", graph, {}, {.enabled = true, .common = {.high_limit = 4}})}) {
    EXPECT_FALSE(routes.hooks->shapes_path_sl() || routes.hooks->shapes_sl2vl());
    EXPECT_TRUE(prove_on_one_vl(routes).flawless());
    EXPECT_THAT(routes.notes, Contains(HasSubstr("keeps to one VL")));
    EXPECT_LT(effective_bisection_bandwidth(routes), effective_bisection_bandwidth(layered));
  }
}

}  // namespace
}  // namespace weft::testing
