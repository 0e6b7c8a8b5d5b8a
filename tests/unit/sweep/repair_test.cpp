#include <gtest/gtest.h>

#include <random>

#include "core/stages/routing/engines.hpp"
#include "core/stages/routing/install/installed_routes.hpp"
#include "core/stages/routing/install/lft_writer.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft {
namespace {

std::shared_ptr<const Subnet> without_a_link(const Subnet& subnet, std::mt19937& random) {
  const SwitchGraph graph(std::make_shared<Subnet>(subnet));
  const auto& link = graph.links()[random() % graph.links().size()];
  auto damaged = std::make_shared<Subnet>(subnet);
  damaged->hold_back(graph.node(link.from).port(link.port));
  return damaged;
}

/// The switch at which a route ends, or `no_switch` if it runs in a circle.
template <class Table>
SwitchIndex end_of_route(const SwitchGraph& graph, Table port_of, SwitchIndex at) {
  for (std::size_t hops = 0; hops <= graph.size(); ++hops) {
    const auto* link = graph.link_at(at, port_of(at));
    if (link == nullptr) return at;
    at = link->to;
  }
  return no_switch;
}

void expect_working_routes_kept(const Routes& before, const Routes& after) {
  const SwitchGraph& graph = *after.graph;
  for (const auto& endpoint : graph.endpoints()) {
    const Lid lid = endpoint.lids.last();
    const auto old_port = [&](SwitchIndex at) { return before.tables.port(at, lid); };
    for (const SwitchIndex at : graph.switches()) {
      if (end_of_route(graph, old_port, at) != endpoint.home) continue;
      ASSERT_EQ(after.tables.port(at, lid), old_port(at));
    }
  }
}

/// Installs routes, applying the Sets that are outstanding in any order, and losing some.
std::size_t install(const std::shared_ptr<const Routes>& routes, ShadowLfts& shadow, Lfts& switches,
                    std::mt19937& random) {
  const SwitchGraph& graph = *routes->graph;
  shadow.follow(graph.topology(), routes->tables.top(), 1);
  LftWriter job(routes, shadow);
  std::vector<SmpRequest> wire;
  for (job.produce(wire, 1000); !wire.empty(); job.produce(wire, 1000)) {
    std::swap(wire.back(), wire[random() % wire.size()]);
    const SmpRequest set = wire.back();
    wire.pop_back();
    const bool lost = random() % 40 == 0;
    const std::size_t first = set.smp.modifier * sizeof(LftBlock);
    const SwitchIndex written = graph.switch_of(graph.topology().find_node(set.node));
    if (!lost) std::ranges::copy(set.smp.data, &switches.row(written)[first]);
    for (std::size_t lid = first; lid < first + sizeof(LftBlock); ++lid) {
      const auto port_of = [&](SwitchIndex at) { return switches.row(at)[lid]; };
      EXPECT_NE(end_of_route(graph, port_of, written), no_switch) << "LID " << lid << " circles";
    }
    job.absorb({set.tag, lost ? SmpOutcome::timed_out : SmpOutcome::ok, 0, set.smp});
  }
  return job.report().failures.size();
}

TEST(Repair, KeepsWhatWorksPassesTheFullProofAndNeverCircles) {
  const std::array shapes{"ft3:4", "ft2:6", "torus:3x4,hosts=1", "random:12,degree=4,hosts=1",
                          "dragonfly:2,hosts=1"};
  const std::array engines{"auto", "updn", "nue"};
  unsigned repaired = 0;
  for (unsigned seed = 0; seed < 45; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    auto subnet = testing::make_subnet(survey(testing::blueprint_of(shapes[seed % 5])), seed % 2);
    const RoutingSettings settings{.engines = {*find_engine(engines[seed % 3])}};
    InstalledRoutes installed;
    ShadowLfts shadow;
    std::shared_ptr<const Routes> before;
    Lfts switches(SwitchGraph(subnet).size(), subnet->lids.top());
    for (int failures = 0; failures < 4; ++failures, subnet = without_a_link(*subnet, random)) {
      const RouteDecision decision = installed.decide({subnet, settings, {}, {}});
      ASSERT_TRUE(decision.plan.routed());
      const auto& routes = decision.plan.routes;
      const Proof oracle = prove_on_one_vl(*routes);
      ASSERT_EQ(oracle.failure(), "");
      EXPECT_EQ(oracle.flawless(), decision.plan.proof->flawless());
      EXPECT_EQ(oracle.between_all().missing_routes, 0U);
      if (decision.origin == RouteOrigin::repaired) {
        ++repaired;
        expect_working_routes_kept(*before, *routes);
      }
      while (install(routes, shadow, switches, random) > 0) {
      }
      ASSERT_TRUE(switches == routes->tables);
      for (const SwitchIndex at : routes->graph->switches())
        EXPECT_TRUE(shadow.table(routes->graph->node(at).guid()).is_settled());
      before = routes;
    }
  }
  EXPECT_GT(repaired, 45U);
}

TEST(Repair, TablesThatCircleOrDeadlockAreNotAdopted) {
  const auto graph = testing::make_graph(testing::blueprint_of("ring:6,hosts=1"));
  const auto routed_by = [&](const char* engine) {
    return std::get<Routes>(find_engine(engine)->route({graph, {}, {}}));
  };
  const auto adopts = [&](const Routes& found) {
    return repair_routes(
               graph,
               [&](Guid guid) {
                 return found.tables.row(graph->switch_of(graph->topology().find_node(guid)));
               })
        .has_value();
  };
  Routes routes = routed_by("updn");
  EXPECT_TRUE(adopts(routes));
  EXPECT_FALSE(adopts(routed_by("minhop")));

  const auto& link = graph->links(3).front();
  const Lid lid = graph->endpoints(0).back().lids.base;
  routes.tables.set(link.from, lid, link.port);
  routes.tables.set(link.to, lid, link.peer_port);
  EXPECT_FALSE(adopts(routes));
}

}  // namespace
}  // namespace weft
