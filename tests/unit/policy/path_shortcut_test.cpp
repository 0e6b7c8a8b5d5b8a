#include <gtest/gtest.h>

#include <random>

#include "core/services/sa/path_resolver.hpp"
#include "core/stages/routing/planner.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"
#include "tests/support/views.hpp"

namespace weft {
namespace {

/// A fabric with a few narrow or slow links, links held back, and ports that drop an SL.
SubnetView uneven_view(unsigned seed) {
  std::mt19937 random(seed);
  const std::array shapes{"ft2:4", "ft3:4", "random:6,degree=3"};
  Topology topology = survey(testing::blueprint_of(shapes[seed % shapes.size()]));
  std::vector<PortIndex> cabled;
  std::ranges::copy_if(topology.port_indices(), std::back_inserter(cabled),
                       [&](PortIndex port) { return topology.port(port).peer != no_port; });
  const auto any_port = [&] { return cabled[random() % cabled.size()]; };
  for (unsigned left = random() % 4; left > 0; --left)
    topology.port(any_port()).info.mtu_capacity = Mtu(1 + random() % 4);
  for (unsigned left = random() % 4; left > 0; --left)
    topology.port(any_port()).info.width_active = 1;

  SubnetView view = testing::make_view(topology);
  auto subnet = std::make_shared<Subnet>(*view.subnet);
  for (unsigned left = random() % 2 * (random() % 8); left > 0; --left) {
    const PortIndex port = any_port();
    subnet->hold_back(port);
  }
  QosOverrides overrides;
  Sl2VlMap dropping{};
  dropping.set(Sl{0}, drop_vl);
  if (random() % 3 == 0) overrides[any_port()].sl2vl_of_any_input = dropping;
  if (random() % 3 == 0) overrides[any_port()].sl2vl[1 + random() % 4] = dropping;
  const RoutingPlan plan = plan_routes(subnet, {}, {.enabled = true}, overrides);
  view.subnet = subnet;
  view.routes = plan.routes;
  view.qos = plan.qos;
  return view;
}

auto outcome_of(const PathDecision& path) {
  return std::tuple(path.refusal, path.reverse_refusal, path.mtu, path.mtu_port, path.rate,
                    path.rate_port, path.sl, path.dropped_sls, path.blocking_port);
}

TEST(PathShortcut, GivesWhatTheWalkGives) {
  std::map<PathRefusal, unsigned> seen;
  for (unsigned seed = 0; seed < 150; ++seed) {
    SubnetView view = uneven_view(seed);
    ASSERT_TRUE(view.routes && view.reaches_all_hosts) << seed;
    const PathResolver quick(view);
    view.reaches_all_hosts = false;
    const PathResolver walking(view);
    const auto query = walking.prepare({});
    const LidMap& lids = view.subnet->lids;
    for (Lid from{1}; from <= lids.top(); from = from + 1) {
      for (Lid to{1}; to <= lids.top(); to = to + 1) {
        const PathEnd source{lids.owner(from), from};
        const PathEnd destination{lids.owner(to), to};
        const PathDecision walked = walking.resolve(query, source, destination);
        ASSERT_EQ(outcome_of(quick.resolve(query, source, destination)), outcome_of(walked))
            << "seed " << seed << ", LID " << raw(from) << " to " << raw(to);
        ++seen[walked.refusal];
      }
    }
  }
  for (const auto refusal : {PathRefusal::none, PathRefusal::no_route, PathRefusal::sl_dropped})
    EXPECT_GT(seen[refusal], 100U) << to_string(refusal);
}

}  // namespace
}  // namespace weft
