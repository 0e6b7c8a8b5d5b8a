// The SLs that hosts really use: with the SA, and on connections that outlive a change.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/stages/routing/engines.hpp"
#include "core/stages/routing/torus/engine.hpp"
#include "core/stages/routing/torus/inference.hpp"
#include "messages/events/routing.hpp"
#include "sim/checker.hpp"
#include "tests/actors/host.hpp"

namespace weft::testing {
namespace {

/// The torus file is inferred, so that one list of engines serves every shape.
DaemonSetup routed_by(std::string_view engine, PortIndex seat) {
  const auto as_torus = [](const RoutingInput& input) -> RoutingResult {
    const auto config = infer_torus(input.graph);
    if (!config) return Refusal{"this is no torus"};
    return route_torus_as(input, *config);
  };
  Engine chosen = *find_engine(engine);
  if (engine == torus_engine_name) chosen.route = as_torus;
  return {.options = "qos TRUE\nnue_max_num_vls 4",
          .seat = seat,
          .edit = [chosen](Configuration& configuration) {
            configuration.options.routing.engines = {chosen};
          }};
}

TEST(PathSls, SaTrafficClosesNoCreditLoopUnderAnyEngineWhereverTheSmSits) {
  std::minstd_rand random(number_from("WEFT_FIRST_SEED", 1));
  for (const char* shape : {"ft3:4,hosts=1", "torus:4x5,hosts=1", "random:12,degree=3,hosts=1"}) {
    for (const std::string_view engine : engine_names()) {
      if (engine == "file") continue;
      for (const bool on_switch : {false, true}) {
        World world(shape);
        NodeIndex node = no_node;
        while (node == no_node || world.fabric().device(node).is_switch() != on_switch)
          node = random() % world.fabric().devices().size();
        SCOPED_TRACE(fmt::format("{} {} {}", shape, engine, world.fabric().device(node).name));
        const TestDaemon& daemon = world.bring_up(routed_by(engine, world.fabric().seat(node)));
        EXPECT_EQ(check_with(world, ask_for_paths(world)).to_string(), "") << daemon.log();
      }
    }
  }
}

TEST(PathSls, SaTrafficOnSlZeroWouldCloseALoop) {
  bool closes_loop = false;
  for (NodeIndex host = 0; host < 21 && !closes_loop; ++host) {
    World world("torus:7x3,hosts=1");
    world.bring_up(routed_by(torus_engine_name, world.fabric().seat(host)));
    const HostSls sls = ask_for_paths(world);
    ASSERT_EQ(check_with(world, sls).to_string(), "");
    for (const PortIndex port : world.fabric().port_indices()) {
      world.fabric().port(port).sl_from_sa.reset();
      world.fabric().port(port).info.master_sm_sl = Sl{0};
    }
    closes_loop = !check_with(world, sls).credit_loop.empty();
  }
  EXPECT_TRUE(closes_loop);
}

TEST(PathSls, OpenConnectionsAndMulticastOutliveLostLinks) {
  for (const auto& [shape, hosts] :
       {std::pair{"random:16,degree=4,hosts=2", 32U}, {"torus:5x5,hosts=1", 25U}}) {
    SCOPED_TRACE(shape);
    World world(shape);
    const TestDaemon& daemon = world.bring_up({.options = "qos TRUE"});
    const HostSls sls = ask_for_paths(world);
    ASSERT_TRUE(std::ranges::any_of(sls, [](const auto& each) { return each.second != Sl{0}; }));
    for (NodeIndex node = 0; node < hosts; ++node) {
      Host host(world, node);
      ASSERT_TRUE(host.gets(plain_join(broadcast_mgid, host.gid())));
    }
    const sim::Fabric before = world.fabric();
    std::minstd_rand random(3);
    for (int losses = 0; losses < 5;) {
      const PortIndex port = random() % before.ports().size();
      const PortIndex peer = world.fabric().link_peer(port);
      if (peer == no_port || before.is_end_port(port) || before.is_end_port(peer)) continue;
      ++losses;
      world.simulator()->apply({.kind = sim::FaultKind::pull, .ports = {port}});
      world.run_for(2s);
      const sim::CheckReport report = check_with(world, sls);
      EXPECT_EQ(report.to_string(), "") << daemon.log();
      EXPECT_EQ(report.receivers.begin()->second.size(), hosts);
    }
    EXPECT_EQ(ask_for_paths(world), sls);
    world.apply("heal");
    world.run_for(5s);
    EXPECT_EQ(ask_for_paths(world), sls);
    EXPECT_EQ(addresses_and_routes_of(world.fabric()), addresses_and_routes_of(before));
  }
}

}  // namespace
}  // namespace weft::testing
