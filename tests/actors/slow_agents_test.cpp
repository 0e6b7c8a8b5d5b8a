// How well the scheduler hides slow agents, in virtual time.

#include <gtest/gtest.h>

#include "messages/events/sweep.hpp"
#include "tests/actors/world.hpp"

namespace weft::testing {
namespace {

double seconds_of(Duration time) { return std::chrono::duration<double>(time).count(); }

TEST(SlowAgents, EveryStageKeepsManyAgentsAtWork) {
  const sim::TimeModel time = sim::TimeModel::assumed();
  // Routing and partitions use the same agents at the same time, and the seed decides whose SMPs
  // are queued first. Routing has far fewer, so it is judged by a run in which they are its own.
  double routing_gain = 0;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    World world("ft2:16", seed, time);
    const TestDaemon& daemon = world.bring_up({.options = "qos TRUE"});
    ASSERT_EQ(daemon.count<SubnetUp>(), 1U);
    EXPECT_EQ(world.counters().overflowed, 0U);
    for (const StageEnded& stage : daemon.all<StageEnded>()) {
      if (stage.smps < 50) continue;
      const double gain = seconds_of(time.switch_service * stage.smps) / stage.seconds;
      if (stage.stage == "routing") {
        routing_gain = std::max(routing_gain, gain);
      } else {
        EXPECT_GT(gain, 5) << stage.stage;
      }
    }
  }
  EXPECT_GT(routing_gain, 5);
}

TEST(SlowAgents, TheWindowFitsItselfToABottleneckThatAllSmpsShare) {
  for (const std::uint32_t room : {8, 32}) {
    sim::TimeModel time = sim::TimeModel::assumed();
    time.shared_service = 100us;
    time.shared_queue = room;
    World world("ft2:16", 1, time);
    const TestDaemon& daemon = world.start({.options = "qos TRUE"});
    ASSERT_TRUE(world.run_until([&] { return daemon.count<SubnetUp>() > 0; })) << daemon.log();
    EXPECT_EQ(world.faults(), "");
    const auto served = world.counters().total();
    EXPECT_LT(world.counters().overflowed, (served.gets + served.sets) / 20) << room;
    const double floor = seconds_of(time.shared_service * (served.gets + served.sets));
    EXPECT_LT(daemon.all<SubnetUp>().at(0).seconds, (room == 8 ? 4 : 2) * floor) << room;
  }
}

}  // namespace
}  // namespace weft::testing
