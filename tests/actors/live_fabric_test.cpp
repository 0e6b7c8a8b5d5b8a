#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "messages/events/daemon.hpp"
#include "messages/events/fabric.hpp"
#include "messages/events/routing.hpp"
#include "messages/events/sweep.hpp"
#include "sim/checker.hpp"
#include "tests/actors/world.hpp"

namespace weft::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// The last uplink of a host's leaf.
PortIndex uplink_of(const sim::Fabric& fabric, NodeIndex host) {
  return fabric.device_of(fabric.link_peer(fabric.seat(host))).ports().back();
}

void apply(World& world, sim::FaultKind kind, PortIndex port) {
  world.simulator()->apply({.kind = kind, .ports = {port}});
}

/// Whether a switch's route to a LID crosses the cable of a port.
bool crosses(const sim::Fabric& fabric, NodeIndex node, Lid lid, PortIndex cable) {
  while (fabric.device(node).is_switch() && fabric.device(node).route(lid) != 0) {
    const PortIndex exit = fabric.device(node).port(fabric.device(node).route(lid));
    if (exit == cable || fabric.port(exit).peer == cable) return true;
    node = fabric.port(fabric.port(exit).peer).node;
  }
  return false;
}

TEST(LiveFabric, OnlyTheRoutesOverALostLinkMoveAndTheyMoveBack) {
  World world("ft3:6");
  const TestDaemon& daemon = world.bring_up({.options = "routing_engine ftree,no_fallback"});
  const sim::Fabric before = world.fabric();
  const PortIndex cable = uplink_of(before, 20);
  world.counters() = {};
  apply(world, sim::FaultKind::pull, cable);
  world.run_for(3s);
  EXPECT_EQ(world.faults(), "") << daemon.log();
  EXPECT_LT(world.counters().smps[SmpAttribute::port_info].gets, 20U);

  unsigned moved = 0;
  for (const NodeIndex node : before.node_indices()) {
    for (unsigned number = 1; number <= raw(before.device(node).switch_info.linear_top.value());
         ++number) {
      const auto lid = static_cast<Lid>(number);
      if (world.fabric().device(node).route(lid) == before.device(node).route(lid)) continue;
      ++moved;
      EXPECT_TRUE(crosses(before, node, lid, cable)) << node << ' ' << number;
    }
  }
  EXPECT_GT(moved, 0U);

  apply(world, sim::FaultKind::plug, cable);
  world.run_for(3s);
  EXPECT_EQ(addresses_and_routes_of(world.fabric()), addresses_and_routes_of(before))
      << daemon.log();
  EXPECT_EQ(daemon.count<LinkLost>(), 1U);
  EXPECT_EQ(daemon.count<LinkFound>(), 1U);
}

TEST(LiveFabric, TheLightSweepFindsWhatNoTrapTold) {
  World world("ft2:4");
  world.bring_up();
  world.fabric().pull(uplink_of(world.fabric(), 5));
  world.fabric().take_traps();
  world.run_for(5s);
  EXPECT_NE(world.faults(), "");
  world.run_for(6s);
  EXPECT_EQ(world.faults(), "");
}

TEST(LiveFabric, TheAuditMendsTablesThatSomeoneChanged) {
  World world("ft2:4");
  const TestDaemon& daemon = world.bring_up({.options = "qos TRUE"});
  sim::Fabric& fabric = world.fabric();
  const auto routes = addresses_and_routes_of(fabric);
  const auto settings = settings_of(fabric);
  const PortIndex uplink = uplink_of(fabric, 5);
  fabric.device_of(uplink).linear.open(2, 1)[0] = no_route;
  fabric.port(uplink).arbitration[0].open(1, 1)[0].weight = 99;
  fabric.port(uplink).info.hoq_life = 1;
  fabric.port(fabric.seat(2)).pkeys.open(1, 1)[0] = PKey{0x8123};
  world.run_for(130s);
  EXPECT_EQ(addresses_and_routes_of(fabric), routes);
  EXPECT_EQ(settings_of(fabric), settings);
  EXPECT_EQ(daemon.count<TableDiffers>(), 3U) << daemon.log();
}

TEST(LiveFabric, ARestartChangesNothingWhateverBecameOfTheCache) {
  for (const std::string_view cache : {"kept", "missing", "corrupt"}) {
    const TemporaryFolder folder;
    World world("ft3:4");
    const DaemonSetup setup{.options = "qos TRUE\nlmc 1", .cache_dir = folder.path()};
    // The LIDs are not those that a cold start would give.
    world.apply("kill host-1");
    TestDaemon& first = world.bring_up(setup);
    world.apply("revive host-1");
    apply(world, sim::FaultKind::pull, uplink_of(world.fabric(), 9));
    world.run_for(3s);
    apply(world, sim::FaultKind::pull, uplink_of(world.fabric(), 2));
    world.run_for(3s);
    first.stop();
    if (cache == "missing") std::filesystem::remove(folder.path("guid2lid"));
    if (cache == "corrupt") folder.write("guid2lid", "0x0002 zz\n\x01\x02");

    const auto before = addresses_and_routes_of(world.fabric());
    world.counters() = {};
    const TestDaemon& second = world.bring_up(setup);
    world.run_for(30s);
    EXPECT_EQ(addresses_and_routes_of(world.fabric()), before) << second.log();
    EXPECT_EQ(world.counters().smps[SmpAttribute::linear_forwarding].sets, 0U);
    EXPECT_EQ(world.counters().smps[SmpAttribute::switch_info].sets, 0U);
    EXPECT_EQ(second.log().find("guid2lid") != std::string::npos, cache != "kept") << second.log();
    EXPECT_EQ(world.faults(), "");
  }
}

TEST(LiveFabric, ARestartWithAnotherEngineReroutes) {
  const TemporaryFolder folder;
  World world("ft3:4");
  world.bring_up({.options = "routing_engine updn", .cache_dir = folder.path()}).stop();
  const TestDaemon& second =
      world.bring_up({.options = "routing_engine ftree", .cache_dir = folder.path()});
  EXPECT_EQ(second.all<RoutesInstalled>().at(0).origin, "computed");
}

TEST(LiveFabric, KeysAreSetStoredPrivatelyAndFoundAgain) {
  const TemporaryFolder folder;
  World world("ft2:4");
  const auto keyed = [&](std::string_view key) {
    return DaemonSetup{.options = fmt::format("m_key {}\nm_key_protection_level 2\n"
                                              "m_key_lease_period 0",
                                              key),
                       .cache_dir = folder.path()};
  };
  world.bring_up(keyed("0x5ec2e7aa")).stop();
  for (const char* file : {"guid2mkey", "neighbors"}) {
    using enum std::filesystem::perms;
    EXPECT_EQ(std::filesystem::status(folder.path(file)).permissions(), owner_read | owner_write);
  }
  // The ports answer only to the old key, which the new daemon has from the files alone.
  const TestDaemon& second = world.bring_up(keyed("0x5ec2e7bb"));
  world.run_for(20s);
  EXPECT_EQ(world.faults(), "") << second.log();
  for (const PortIndex port : world.fabric().port_indices()) {
    if (!world.fabric().is_end_port(port)) continue;
    EXPECT_EQ(world.fabric().port(port).info.m_key.value(), 0x5ec2e7bbU) << second.log();
    EXPECT_EQ(+world.fabric().port(port).info.m_key_protection, 2);
  }
  EXPECT_THAT(second.log(), Not(HasSubstr("5ec2e7")));
}

TEST(LiveFabric, AFlappingLinkIsHeldForLongerEachTime) {
  World world("ft2:4");
  const TestDaemon& daemon = world.bring_up();
  const PortIndex cable = uplink_of(world.fabric(), 5);
  const auto flap = [&] {
    for (const auto kind : {sim::FaultKind::pull, sim::FaultKind::plug}) {
      apply(world, kind, cable);
      world.run_for(1500ms);
    }
  };
  for (int i = 0; i < 3; ++i) flap();
  EXPECT_FALSE(world.fabric().port(cable).is_active());
  EXPECT_TRUE(sim::check(world.fabric()).ok());
  world.run_for(10s);
  EXPECT_TRUE(world.fabric().port(cable).is_active());
  flap();
  world.run_for(12s);
  EXPECT_FALSE(world.fabric().port(cable).is_active());
  world.run_for(10s);
  EXPECT_EQ(world.faults(), "");
  EXPECT_EQ(daemon.count<LinkHeld>(), 2U) << daemon.log();
}

TEST(LiveFabric, ALeafsLastUplinkIsNeverHeld) {
  World world("ft2:4");
  const TestDaemon& daemon = world.bring_up();
  const PortIndex cable = uplink_of(world.fabric(), 5);
  apply(world, sim::FaultKind::pull, cable - 1);
  for (int i = 0; i < 5; ++i) {
    for (const auto kind : {sim::FaultKind::pull, sim::FaultKind::plug}) {
      apply(world, kind, cable);
      world.run_for(1500ms);
    }
    EXPECT_EQ(world.faults(), "") << daemon.log();
  }
}

TEST(LiveFabric, ASilentSwitchHoldsNothingElseDown) {
  World world("ft2:4");
  const TestDaemon& daemon = world.bring_up();
  world.apply("silence spine-0");
  world.apply("reboot host-6");
  // Each SMP to the switch waits out its retries, so the host is late by some seconds.
  world.run_for(8s);
  EXPECT_TRUE(world.fabric().port(world.fabric().seat(6)).is_active()) << daemon.log();
  world.run_for(30s);
  EXPECT_THAT(daemon.log(), HasSubstr("node gone: \"spine-0\""));
  world.apply("revive spine-0");
  world.run_for(30s);
  EXPECT_EQ(world.faults(), "") << daemon.log();
}

TEST(LiveFabric, NodesThatStaySilentSlowNoRepairAndAreFoundWhenTheyAnswer) {
  for (const char* node : {"spine-0", "leaf-7", "host-9"}) {
    // A node that hangs as it boots leaves its links in Init.
    for (const bool reboots : {false, true}) {
      SCOPED_TRACE(fmt::format("{}, rebooted: {}", node, reboots));
      World world("ft2:8");
      const TestDaemon& daemon = world.bring_up();
      if (reboots) world.apply(fmt::format("reboot {}", node));
      world.apply(fmt::format("silence {}", node));
      // The audit then comes to every host.
      world.run_for(130s);
      const std::size_t stages = daemon.count<StageEnded>();
      for (unsigned leaf = 0; leaf < 7; ++leaf) {
        // The worst moment is when a retry has just begun.
        const std::size_t sweeps = daemon.count<SweepStarted>();
        ASSERT_TRUE(world.run_until([&] { return daemon.count<SweepStarted>() > sweeps; }));
        const std::size_t repairs = daemon.count<RoutesInstalled>();
        world.apply(fmt::format("pull leaf-{} 8", leaf));
        world.run_for(20ms);
        ASSERT_GT(daemon.count<RoutesInstalled>(), repairs) << daemon.log();
        world.run_for(2s);
      }
      world.run_for(60s);
      const std::size_t ups = daemon.count<SubnetUp>();
      const auto ended = daemon.all<StageEnded>();
      for (const StageEnded& stage : ended | std::views::drop(stages))
        EXPECT_LT(stage.seconds, 0.02) << stage.stage;
      world.apply(fmt::format("revive {}", node));
      world.run_for(13s);
      EXPECT_GT(daemon.count<SubnetUp>(), ups);
      EXPECT_EQ(world.faults(), "") << daemon.log();
    }
  }
}

TEST(LiveFabric, AHostThatAnswersAgainIsFoundAmongSilentOnesWhileOthersReboot) {
  World world("ft2:8");
  const TestDaemon& daemon = world.bring_up();
  for (unsigned host = 4; host < 8; ++host) {
    world.apply(fmt::format("reboot host-{}", host));
    world.apply(fmt::format("silence host-{}", host));
  }
  world.run_for(30s);
  world.apply("revive host-5");
  for (unsigned round = 0; round < 40; ++round) {
    world.apply(fmt::format("reboot host-{}", 8 + round % 20));
    world.run_for(330ms);
  }
  EXPECT_TRUE(world.fabric().port(world.fabric().seat(5)).is_active()) << daemon.log();
}

TEST(LiveFabric, ADuplicateGuidIsIsolatedAndTheRestComesUp) {
  for (const bool at_start : {true, false}) {
    World world("ft2:4");
    if (at_start) world.apply("clone host-6 host-3");
    const TestDaemon& daemon = world.bring_up();
    if (!at_start) world.apply("clone host-6 host-3");
    world.run_for(40s);
    const auto active = [&](NodeIndex host) {
      return world.fabric().port(world.fabric().seat(host)).is_active();
    };
    EXPECT_NE(active(3), active(6));
    EXPECT_TRUE(at_start || active(3));
    for (const NodeIndex host : {0, 1, 2, 4, 5, 7}) EXPECT_TRUE(active(host));
    EXPECT_EQ(daemon.count<SubnetNotUp>(), 1U) << daemon.log();
    EXPECT_THAT(daemon.log(), HasSubstr("duplicate GUID"));
    world.apply("heal");
    world.run_for(5s);
    EXPECT_EQ(world.faults(), "") << daemon.log();
  }
}

TEST(LiveFabric, AMovedCableIsNoDuplicate) {
  World world("ft2:4");
  const TestDaemon& daemon = world.bring_up();
  sim::Fabric& fabric = world.fabric();
  const PortIndex left = fabric.link_peer(fabric.seat(3));
  const PortIndex right = fabric.link_peer(fabric.seat(6));
  const Lid lid = fabric.port(fabric.seat(3)).info.lid;
  fabric.connect(fabric.seat(3), right);
  fabric.connect(fabric.port_named("host-6", 1), left);
  world.simulator()->network().send_traps();
  world.run_for(3s);
  EXPECT_EQ(world.faults(), "") << daemon.log();
  EXPECT_THAT(daemon.log(), Not(HasSubstr("duplicate")));
  EXPECT_EQ(fabric.port(fabric.seat(3)).info.lid.value(), lid);
}

TEST(LiveFabric, OnlyConfirmedAndUniqueLidsAreRouted) {
  World world("ft2:4");
  sim::Fabric& fabric = world.fabric();
  for (const NodeIndex host : {2, 5}) fabric.port(fabric.seat(host)).info.lid = Lid{40};
  const PortIndex deaf = fabric.seat(7);
  world.simulator()->network().watch([&](PortIndex arrival, const SmpPacket& smp) {
    return arrival != deaf || smp.header.method != Method::set;
  });
  const TestDaemon& daemon = world.bring_up();
  world.run_for(10s);
  EXPECT_NE(fabric.port(fabric.seat(2)).info.lid.value(),
            fabric.port(fabric.seat(5)).info.lid.value());
  const sim::Device& leaf = fabric.device_of(fabric.link_peer(deaf));
  EXPECT_EQ(std::ranges::count(leaf.linear.written(), fabric.port(fabric.link_peer(deaf)).number),
            0);
  EXPECT_TRUE(fabric.port(fabric.seat(6)).is_active());
  EXPECT_EQ(daemon.count<SubnetUp>(), 0U);
  world.simulator()->network().watch({});
  world.run_for(15s);
  EXPECT_EQ(world.faults(), "") << daemon.log();
}

TEST(LiveFabric, TrapsCostLittle) {
  World world("ft2:16");
  const TestDaemon& daemon = world.bring_up({.options = "sweep_interval 0"});
  sim::Fabric& fabric = world.fabric();
  const PortIndex uplink = uplink_of(fabric, 50);
  world.simulator()->apply({.kind = sim::FaultKind::storm,
                            .ports = {uplink},
                            .count = 1000,
                            .time = 2s,
                            .trap = TrapNumber::link_state_change});
  world.run_for(5s);
  EXPECT_LT(daemon.count<SweepStarted>(), 20U);

  world.counters() = {};
  for (NodeIndex host = 1; host <= 100; ++host) fabric.describe(host, fmt::format("new-{}", host));
  world.simulator()->network().send_traps();
  world.run_for(5s);
  EXPECT_EQ(daemon.count<NodeRenamed>(), 100U);
  EXPECT_EQ(world.counters().smps[SmpAttribute::node_description].gets, 100U);
  EXPECT_LT(world.counters().total().gets, 120U);

  fabric.raise(uplink, TrapNumber::local_link_integrity, PortErrorDetails{0, Lid{0xbeef}, 250});
  world.simulator()->network().send_traps();
  world.run_for(5s);
  EXPECT_THAT(daemon.log(), HasSubstr("on port 250"));
  EXPECT_EQ(world.counters().total().sets, 0U);
  EXPECT_EQ(daemon.count<ActorRestarted>(), 0U);
}

TEST(LiveFabric, TheSmsOwnCableIsToldOfOnceAndRecovers) {
  World world("ft2:4");
  const TestDaemon& daemon = world.bring_up();
  const auto before = addresses_and_routes_of(world.fabric());
  world.apply("pull host-0 1");
  world.run_for(100s);
  EXPECT_EQ(daemon.count<SubnetNotUp>(), 1U) << daemon.log();
  EXPECT_THAT(daemon.log(), HasSubstr("own link is down"));
  world.apply("plug host-0 1");
  world.run_for(2s);
  EXPECT_EQ(world.faults(), "") << daemon.log();
  EXPECT_EQ(addresses_and_routes_of(world.fabric()), before);
}

TEST(LiveFabric, HostsThatWereOutOfSightRegisterAgain) {
  World world("ft2:4");
  world.bring_up();
  const auto told = [&](NodeIndex host) {
    return world.fabric().port(world.fabric().seat(host)).reregistrations;
  };
  const std::pair before(told(2), told(7));
  world.apply("split leaf-3");
  world.run_for(2s);
  world.apply("heal");
  world.run_for(2s);
  EXPECT_EQ(std::pair(told(2), told(7)), std::pair(before.first, before.second + 1));
}

TEST(LiveFabric, ASwitchMayVanishAtAnyMomentOfADiscovery) {
  for (const char* engine : {"ftree", "dfsssp"}) {
    for (unsigned moment = 0; moment < 130; moment += 7) {
      World world("ft2:4");
      TestDaemon& daemon = world.bring_up({.options = fmt::format("routing_engine {}", engine)});
      unsigned seen = 0;
      world.simulator()->network().watch([&](PortIndex, const SmpPacket&) {
        if (seen++ == moment) world.fabric().power_off(world.fabric().node_named("spine-0"));
        return true;
      });
      daemon.reload();
      world.run_for(15s);
      world.simulator()->network().watch({});
      EXPECT_EQ(world.faults(), "") << moment << '\n' << daemon.log();
      EXPECT_EQ(daemon.count<ActorRestarted>(), 0U);
    }
  }
}

TEST(LiveFabric, AFabricThatNoEngineRoutesIsToldOfOnceAndTriedAtTheTimer) {
  World world("ring:6,hosts=1");
  const TestDaemon& daemon = world.bring_up({.options = "routing_engine minhop,no_fallback"});
  world.run_for(60s);
  EXPECT_EQ(daemon.count<EngineRefused>(), 1U);
  EXPECT_EQ(daemon.count<SubnetNotUp>(), 1U);
  EXPECT_LE(daemon.count<SweepStarted>(), 8U);
  EXPECT_EQ(world.counters().smps[SmpAttribute::linear_forwarding].sets, 0U);
  // Without this cable the ring is a line.
  world.apply("pull sw-3 2");
  world.run_for(11s);
  EXPECT_EQ(world.faults(), "") << daemon.log();
}

TEST(Supervision, AFailedStageIsRestartedAndSweeps) {
  for (const char* actor :
       {"discovery", "addressing", "links", "routing", "qos", "multicast", "sa", "sweep"}) {
    World world("ft2:4");
    TestDaemon& daemon = world.bring_up({.options = "qos TRUE"});
    const auto before = addresses_and_routes_of(world.fabric());
    daemon.crash(actor);
    world.run_for(1s);
    EXPECT_EQ(daemon.all<ActorRestarted>().at(0).actor, actor);
    EXPECT_EQ(daemon.count<SubnetUp>(), 2U) << daemon.log();
    EXPECT_EQ(addresses_and_routes_of(world.fabric()), before);
  }
}

TEST(Supervision, ThePortIsReleasedWhenTheDaemonCannotGoOn) {
  using Names = std::vector<std::string_view>;
  for (const Names& crashes : {Names{"scheduler"}, Names{"election"}, Names(6, "qos")}) {
    World world("ft2:4");
    TestDaemon& daemon = world.bring_up();
    for (const std::string_view actor : crashes) {
      EXPECT_FALSE(daemon.exit_status);
      daemon.crash(actor);
      world.run_for(1s);
    }
    EXPECT_EQ(daemon.exit_status, 1);
    EXPECT_EQ(world.fabric().port(world.fabric().seat()).info.capability_mask & capability::is_sm,
              0U);
  }
}

}  // namespace
}  // namespace weft::testing
