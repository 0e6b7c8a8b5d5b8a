#include <gtest/gtest.h>

#include "messages/inspection.hpp"
#include "sim/checker.hpp"
#include "tests/actors/host.hpp"

namespace weft::testing {
namespace {

TEST(SwitchInfoWrites, JoinsNewLidsAndLinkChangesAtOnceUndoNoField) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    SCOPED_TRACE(seed);
    World world("ft2:4", seed, sim::TimeModel::assumed());
    world.apply("kill host-7");
    const TestDaemon& daemon = world.bring_up({.options = "sweep_interval 0"});
    Host near(world, 1);
    Host far(world, 4);
    unsigned lowered = 0;
    world.simulator()->network().watch([&](PortIndex arrival, const SmpPacket& smp) {
      if (smp.header.method != Method::set ||
          smp.header.attribute != raw(SmpAttribute::switch_info))
        return true;
      const SwitchInfo& held = world.fabric().device_of(arrival).switch_info;
      const auto set = decode<SwitchInfo>(smp.data);
      lowered += set.linear_top.value() < held.linear_top.value() ||
                 set.multicast_top.value() < held.multicast_top.value();
      return true;
    });
    // The joins need a second block of MLIDs, which is written 10 ms after them.
    for (std::uint64_t group = 1; group <= 40; ++group) {
      for (Host* host : {&near, &far})
        host->post(join_like(usual_group(), {broadcast_mgid.high, group}, host->gid()));
    }
    world.run_for(8ms + seed * 200us);
    world.apply("revive host-7");
    world.apply("pull leaf-1 3");
    world.run_for(5s);
    world.simulator()->network().watch({});
    EXPECT_EQ(lowered, 0U);
    EXPECT_EQ(world.faults(), "") << daemon.log();
    const auto receivers = sim::check(world.fabric()).receivers;
    EXPECT_EQ(std::ranges::count_if(receivers, [](auto& each) { return each.second.size() == 2; }),
              40);
  }
}

TEST(SwitchInfoWrites, AnyPartOfTheFabricThatReturnsKeepsItsTopLid) {
  for (const char* part : {"leaf-1", "leaf-3 spine-1", "leaf-2 leaf-3 spine-1", "spine-0"}) {
    World world("ft2:4");
    const TestDaemon& daemon = world.bring_up({.options = "sweep_interval 0"});
    const auto before = addresses_and_routes_of(world.fabric());
    world.apply(fmt::format("split {}", part));
    world.run_for(2s);
    world.apply("heal");
    world.run_for(2s);
    EXPECT_EQ(world.faults(), "") << part << '\n' << daemon.log();
    EXPECT_EQ(addresses_and_routes_of(world.fabric()), before) << part;
  }
}

TEST(SwitchInfoWrites, AMulticastTopThatWasLostIsSentAgain) {
  World world("ft2:4");
  world.bring_up({.options = "sweep_interval 0"});
  const sim::Device& leaf = world.fabric().device(world.fabric().node_named("leaf-2"));
  const Lid before = leaf.switch_info.multicast_top;
  world.simulator()->network().watch([](PortIndex, const SmpPacket& smp) {
    return smp.header.attribute != raw(SmpAttribute::switch_info);
  });
  Host host(world, 4);
  for (std::uint64_t group = 1; group <= 40; ++group)
    host.post(join_like(usual_group(), {broadcast_mgid.high, group}, host.gid()));
  world.run_for(1500ms);
  ASSERT_EQ(leaf.switch_info.multicast_top.value(), before);
  world.simulator()->network().watch({});
  world.run_for(5s);
  EXPECT_EQ(leaf.switch_info.multicast_top.value(), before + 32);
}

TEST(Audits, PeriodicSweepsMendTheMftOfAnySwitch) {
  for (const char* name : {"leaf-0", "leaf-2"}) {
    World world("ft2:4");
    world.bring_up();
    for (const NodeIndex node : {1, 4}) {
      Host host(world, node);
      ASSERT_TRUE(host.gets(plain_join(broadcast_mgid, host.gid())));
    }
    world.run_for(1s);
    world.fabric().device(world.fabric().node_named(name)).multicast.clear();
    const auto cut = sim::check(world.fabric()).receivers;
    world.run_for(70s);
    EXPECT_NE(sim::check(world.fabric()).receivers, cut) << name;
    EXPECT_EQ(world.faults(), "") << name;
  }
}

TEST(SwitchInfoWrites, AFullSweepMendsMulticastTablesAndTheirTop) {
  World world("ft2:4");
  TestDaemon& daemon = world.bring_up({.options = "sweep_interval 0"});
  for (const NodeIndex node : {1, 4}) {
    Host host(world, node);
    ASSERT_TRUE(host.gets(plain_join(broadcast_mgid, host.gid())));
  }
  world.run_for(1s);
  const auto before = sim::check(world.fabric()).receivers;
  world.fabric().device(world.fabric().node_named("leaf-2")).multicast.clear();
  world.fabric().device(world.fabric().node_named("leaf-0")).switch_info.multicast_top =
      last_unicast_lid;
  caf::anon_send(daemon.children().sweep, SweepNow{true});
  world.run_for(1s);
  EXPECT_EQ(sim::check(world.fabric()).receivers, before) << daemon.log();
  EXPECT_EQ(world.faults(), "");
}

}  // namespace
}  // namespace weft::testing
