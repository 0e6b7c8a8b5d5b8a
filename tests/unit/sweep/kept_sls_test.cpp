#include "core/stages/routing/install/kept_sls.hpp"

#include <gmock/gmock.h>

#include <random>

#include "core/stages/routing/engines.hpp"
#include "core/stages/routing/install/installed_routes.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

/// Routes of one fabric under one engine, through changes of its links.
struct LayeredFabric {
  LayeredFabric(const std::string& shape, const char* engine)
      : settings{.engines = {*find_engine(engine)}, .nue_max_num_vls = 3} {
    Topology topology = survey(testing::blueprint_of(shape));
    for (const PortIndex port : topology.port_indices())
      topology.port(port).info.state = PortState::active;
    whole = *testing::make_subnet(std::move(topology));
  }

  RouteDecision decide(const Subnet& subnet, bool rebalance = false) {
    return installed.decide({std::make_shared<Subnet>(subnet), settings, qos, {}, 0, rebalance});
  }

  RoutingSettings settings;
  QosSettings qos{.enabled = true};
  Subnet whole;
  InstalledRoutes installed;
};

void cut_a_link(Subnet& subnet, std::mt19937& random) {
  const SwitchGraph graph(std::make_shared<Subnet>(subnet));
  const auto& link = graph.links()[random() % graph.links().size()];
  subnet.hold_back(graph.node(link.from).port(link.port));
}

TEST(KeptSls, UnderAutoNoLossOrReturnOfLinksChangesAnSl) {
  const std::array shapes{"random:16,degree=4,hosts=2", "random:20,degree=3,hosts=1",
                          "torus:4x4,hosts=1", "dragonfly:3,hosts=1", "torus:5x5,hosts=1"};
  unsigned layered = 0;
  unsigned repaired = 0;
  for (unsigned seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    LayeredFabric fabric(fmt::format("{},seed={}", shapes[seed % 5], seed), "auto");
    const auto first = fabric.decide(fabric.whole).plan.routes;
    layered += first->hooks->shapes_path_sl() ? 1 : 0;
    Subnet subnet = fabric.whole;
    for (int losses = 0; losses < 5; ++losses) {
      cut_a_link(subnet, random);
      const RouteDecision decision = fabric.decide(subnet);
      ASSERT_TRUE(decision.plan.routed());
      EXPECT_EQ(compare_path_sls(*first, *decision.plan.routes).changed, 0U);
      EXPECT_EQ(prove(*decision.plan.routes, *decision.plan.qos).failure(), "");
      repaired += first->hooks->shapes_path_sl() && decision.origin == RouteOrigin::repaired;
    }
    fabric.decide(fabric.whole);
    const auto back = fabric.decide(fabric.whole, true).plan.routes;
    EXPECT_EQ(compare_path_sls(*first, *back).changed, 0U);
    EXPECT_TRUE(!first->hooks->shapes_path_sl() || back->tables == first->tables);
  }
  EXPECT_GE(layered, 5U);
  EXPECT_GE(repaired, 10U);
}

TEST(KeptSls, ANamedEngineKeepsTheSlsOrSaysThatItCannot) {
  unsigned kept = 0;
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    LayeredFabric fabric(fmt::format("random:16,degree=4,hosts=1,seed={}", seed),
                         std::array{"dfsssp", "lash", "nue"}[seed % 3]);
    auto before = fabric.decide(fabric.whole).plan.routes;
    Subnet subnet = fabric.whole;
    for (int losses = 0; losses < 4; ++losses) {
      cut_a_link(subnet, random);
      const RoutingPlan plan = fabric.decide(subnet).plan;
      ASSERT_TRUE(plan.routed());
      EXPECT_EQ(prove(*plan.routes, *plan.qos).failure(), "");
      if (compare_path_sls(*before, *plan.routes).changed == 0) {
        ++kept;
      } else if (plan.routes->hooks->shapes_path_sl()) {
        EXPECT_THAT(plan.routes->warnings, Contains(HasSubstr("get another SL")));
      }
      before = plan.routes;
    }
  }
  EXPECT_GE(kept, 24U);
}

TEST(KeptSls, ALinkThatTheEngineNeverSawBringsNewSlsWithAWarning) {
  std::mt19937 random(1);
  LayeredFabric fabric("random:16,degree=4,hosts=2", "dfsssp");
  Subnet subnet = fabric.whole;
  cut_a_link(subnet, random);
  const auto first = fabric.decide(subnet).plan.routes;
  const RouteDecision at_once = fabric.decide(fabric.whole);
  EXPECT_EQ(compare_path_sls(*first, *at_once.plan.routes).changed, 0U);
  ASSERT_TRUE(at_once.unbalanced);
  EXPECT_THAT(fabric.decide(fabric.whole, true).plan.routes->warnings,
              Contains(HasSubstr("get another SL")));
}

TEST(KeptSls, AHostThatComesLaterChangesNoSl) {
  LayeredFabric fabric("random:16,degree=4,hosts=2", "lash");
  Subnet subnet = fabric.whole;
  const PortIndex host = testing::port_named(*subnet.topology, "host-9", 1);
  subnet.lids.release(host);
  subnet.hold_back(host);
  const auto first = fabric.decide(subnet).plan.routes;
  fabric.decide(fabric.whole);
  const RoutingPlan plan = fabric.decide(fabric.whole, true).plan;
  EXPECT_EQ(compare_path_sls(*first, *plan.routes).changed, 0U);
  EXPECT_EQ(prove(*plan.routes, *plan.qos).failure(), "");
  // LASH has one SL for both directions.
  for (const auto& other : plan.routes->graph->endpoints()) {
    EXPECT_EQ(plan.routes->hooks->path_sl(host, other.lids.base, Sl{0}),
              plan.routes->hooks->path_sl(other.end_port, fabric.whole.lids.of(host).base, Sl{0}));
  }
}

}  // namespace
}  // namespace weft
