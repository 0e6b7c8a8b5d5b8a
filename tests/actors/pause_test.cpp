#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "messages/events/cluster.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/sweep.hpp"
#include "tests/actors/operator.hpp"
#include "tests/actors/watched_cluster.hpp"

namespace weft::testing {
namespace {

TEST(Pauses, AMasterThatNobodyReplacedKeepsWhatHostsRegistered) {
  for (Duration length = 600ms; length < 2600ms; length += 200ms) {
    WatchedCluster cluster;
    cluster.register_service();
    cluster.sms[0]->pause();
    cluster.world.run_for(length);
    cluster.sms[0]->resume();
    cluster.world.run_for(5s);
    EXPECT_EQ(cluster.confirmed.size(), 1);
    EXPECT_EQ(cluster.faults(), "") << length.count() << cluster.logs();
  }
}

TEST(Pauses, AMasterOutsideAClusterKeepsWhatHostsRegisteredToo) {
  World world("ft2:4");
  TestDaemon& master = world.bring_up();
  Host client(world, 7);
  ASSERT_TRUE(client.gets(service_request(1, client.gid())));
  const unsigned told = client.port().reregistrations;
  master.pause();
  world.run_for(60s);
  master.resume();
  world.run_for(5s);
  EXPECT_THAT(master.log(), ::testing::HasSubstr("this process was stopped"));
  EXPECT_EQ(client.ask(with_key(whole_table(SaAttribute::service))).value().count(), 1);
  EXPECT_EQ(client.port().reregistrations, told);
}

TEST(Pauses, AMasterThatWakesInTheMiddleOfARepairSendsNothingAndReadsTheTables) {
  for (Duration delay = 0us; delay < 3ms; delay += 200us) {
    WatchedCluster cluster;
    World& world = cluster.world;
    world.apply("pull leaf-1 3");
    world.run_for(delay);
    cluster.sms[0]->pause();
    world.apply("plug leaf-1 3");
    world.apply("pull leaf-1 4");
    world.run_for(5s);
    ASSERT_TRUE(cluster.is_master(1));
    world.counters() = {};
    cluster.sms[0]->resume();
    world.run_for(3s);
    EXPECT_EQ(cluster.faults(), "") << delay.count() << cluster.logs();
    EXPECT_GE(world.counters().smps[SmpAttribute::linear_forwarding].gets, 6);
  }
}

TEST(Pauses, AMasterThatIsStoppedJustAfterItsElectionYieldsToThoseWhoWereExploring) {
  for (Duration delay = 5ms; delay < 15ms; delay += 250us) {
    WatchedCluster cluster;
    for (const Duration length : {1500ms, 1200ms}) {
      cluster.sms[0]->pause();
      cluster.world.apply(length == 1500ms ? "pull leaf-3 3" : "plug leaf-3 3");
      cluster.world.run_for(length);
      cluster.sms[0]->resume();
      cluster.world.run_for(delay);
    }
    cluster.world.run_for(5s);
    EXPECT_EQ(cluster.faults(), "") << delay.count() << cluster.logs();
  }
}

TEST(Pauses, AMemberThatIsStoppedAsItTakesOverIsNotWaitedForAsOpenSmIs) {
  for (Duration delay = 100us; delay < 20ms; delay += delay / 2) {
    WatchedCluster cluster;
    cluster.register_service();
    cluster.sms[0]->stop(true);
    cluster.start(0);
    cluster.sms[1]->pause();
    cluster.world.run_for(40ms);
    cluster.sms[1]->resume();
    cluster.world.run_for(delay);
    cluster.sms[1]->pause();
    cluster.world.run_for(8s);
    EXPECT_TRUE(cluster.is_master(0)) << delay.count() << cluster.logs();
    EXPECT_EQ(cluster.services(), 1);
  }
}

TEST(Pauses, AMemberThatWakesOrStartsWhileTheMasterIsStoppedWaitsForItsLease) {
  for (const bool restarts : {false, true}) {
    for (Duration delay = 20us; delay < 20ms; delay *= 3) {
      WatchedCluster cluster;
      World& world = cluster.world;
      cluster.sms[restarts ? 1 : 0]->stop(!restarts);
      cluster.start(restarts ? 1 : 0);
      if (!restarts) {
        cluster.sms[1]->pause();
        world.run_for(4s);
        cluster.sms[1]->resume();
      }
      world.run_for(delay);
      cluster.sms[0]->pause();
      world.apply("pull leaf-3 3");
      world.run_for(1s);
      cluster.sms[0]->resume();
      world.run_for(5s);
      EXPECT_EQ(cluster.faults(), "") << delay.count() << cluster.logs();
    }
  }
}

TEST(Pauses, AMasterThatRestartsAtOnceLetsAStandbysCopyWin) {
  WatchedCluster cluster;
  cluster.register_service();
  cluster.sms[0]->stop();
  cluster.start(0);
  cluster.world.run_for(5s);
  EXPECT_EQ(cluster.faults(), "") << cluster.logs();
}

TEST(Pauses, AStandbyThatWasStoppedLetsTheLaterCopyWin) {
  WatchedCluster cluster;
  cluster.sms[1]->pause();
  for (int count = 0; count < 5; ++count) cluster.register_service();
  cluster.world.run_for(20s);
  cluster.sms[0]->stop();
  cluster.sms[1]->resume();
  cluster.world.run_for(5s);
  EXPECT_TRUE(cluster.is_master(1));
  EXPECT_EQ(cluster.services(), 5) << cluster.logs();
}

TEST(Pauses, ACableThatFailsDuringTheElectionHidesNoLaterCopy) {
  for (Duration delay = 0ms; delay < 10ms; delay += 1ms) {
    for (const char* cable : {"pull leaf-0 3", "pull leaf-0 4"}) {
      WatchedCluster cluster;
      cluster.register_service();
      cluster.sms[1]->pause();
      cluster.sms[0]->stop();
      cluster.start(0);
      cluster.world.run_for(delay);
      cluster.world.apply(cable);
      cluster.world.run_for(3s);
      cluster.sms[1]->resume();
      cluster.world.run_for(5s);
      EXPECT_EQ(cluster.faults(), "") << delay.count() << cluster.logs();
    }
  }
}

TEST(Pauses, AMemberWithoutACableMakesNoTakeoverReadTheWholeFabricFirst) {
  WatchedCluster cluster;
  cluster.world.apply("pull host-4 1");
  cluster.world.run_for(3s);
  cluster.world.counters() = {};
  cluster.sms[0]->stop();
  ASSERT_TRUE(cluster.world.run_until([&] { return cluster.is_master(1); }, 1s));
  EXPECT_EQ(cluster.world.counters().smps[SmpAttribute::node_description].gets, 0U);
}

TEST(Pauses, CablesThatFailDuringTheElectionMakeNoSecondMaster) {
  for (Duration delay = 0us; delay < 3ms; delay += 100us) {
    for (const PortNumber uplink : {3, 4}) {
      WatchedCluster cluster;
      cluster.sms[0]->stop();
      cluster.world.run_for(delay);
      cluster.world.apply(fmt::format("pull leaf-1 {}", uplink));
      cluster.world.apply(fmt::format("pull leaf-2 {}", uplink));
      cluster.world.run_for(5s);
      EXPECT_THAT(cluster.sms[2]->log(), ::testing::Not(::testing::HasSubstr("now master")));
      EXPECT_TRUE(cluster.is_master(1)) << delay.count() << cluster.logs();
    }
  }
}

TEST(Takeover, AMemberWhoseClusterLinkComesLateIsHandedTheStateToo) {
  for (const Duration delay : {2s, 8s}) {
    WatchedCluster cluster;
    cluster.register_service();
    cluster.sms[0]->stop();
    cluster.world.run_for(1s);
    cluster.world.members().cut("sm0");
    cluster.start(0);
    cluster.world.run_for(delay);
    cluster.world.members().mend();
    cluster.world.run_for(2s);
    EXPECT_EQ(cluster.faults(), "") << cluster.logs();
  }
}

TEST(Takeover, AMemberWithABadDiskHearsFromTheMasterThatThereAreNoTenants) {
  for (const auto disk : {TestDisk::State::broken, TestDisk::State::hung}) {
    WatchedCluster cluster(1, true);
    cluster.sms[1]->stop();
    cluster.sms[2]->stop();
    cluster.start(1, disk);
    cluster.world.run_for(2s);
    // No file of the next master has this key, and so it might be a tenant's.
    sim::Fabric& fabric = cluster.world.fabric();
    fabric.port(fabric.seat(5)).pkeys.open(1, 1)[0] = PKey{0x8010};
    cluster.sms[0]->stop();
    cluster.world.run_for(3s);
    EXPECT_FALSE(cluster.sms[1]->exit_status) << cluster.logs();
    EXPECT_TRUE(cluster.is_master(1));
  }
}

TEST(Takeover, PartitionsAndQosStayUntilTheNewMasterIsReloaded) {
  for (const bool hands_over : {false, true}) {
    WatchedCluster cluster;
    World& world = cluster.world;
    const auto of_own_files = settings_of(world.fabric());
    cluster.sms[0]->setup.partitions += "Tenant=0x10:ALL_CAS=full;#" + std::string(300'000, 'x');
    cluster.sms[0]->setup.options += "qos_sl2vl 0,1,1,0\n";
    ASSERT_TRUE(cluster.sms[0]->reload().accepted);
    world.run_for(1s);
    const auto in_force = settings_of(world.fabric());
    ASSERT_NE(in_force, of_own_files);

    for (const unsigned member : {0, 1}) {
      cluster.sms[member]->stop(hands_over);
      world.run_for(30s);
      ASSERT_TRUE(cluster.is_master(member + 1));
      EXPECT_EQ(settings_of(world.fabric()), in_force);
      EXPECT_EQ(cluster.sms[member + 1]->all<PolicyInherited>().at(0).keys,
                "partition_config_file, qos_sl2vl");
      // A sweep that mends a table goes through its stages twice.
      for (int sweeps = 0; sweeps < 2; ++sweeps) {
        world.fabric().device(world.fabric().node_named("leaf-3")).linear.open(1, 1)[0] = no_route;
        Operator(world, *cluster.sms[member + 1]).ask("sweep", {{"full", true}});
        EXPECT_EQ(settings_of(world.fabric()), in_force);
      }
    }
    ASSERT_TRUE(cluster.sms[2]->reload().accepted);
    world.run_for(1s);
    EXPECT_EQ(settings_of(world.fabric()), of_own_files);
  }
}

TEST(Takeover, AReloadThatHandsOverBringsItsPolicyAlong) {
  WatchedCluster cluster;
  const auto before = settings_of(cluster.world.fabric());
  cluster.sms[0]->setup.partitions += "Tenant=0x10:ALL_CAS=full;";
  cluster.sms[0]->setup.options += "sm_priority 1\n";
  ASSERT_TRUE(cluster.sms[0]->reload().accepted);
  cluster.world.run_for(3s);
  ASSERT_TRUE(cluster.is_master(1));
  EXPECT_EQ(cluster.sms[1]->count<PolicyInherited>(), 1);
  EXPECT_NE(settings_of(cluster.world.fabric()), before);
}

TEST(Takeover, NoReloadGoesFromOwnOrInheritedPartitionsToNoFile) {
  for (const unsigned master : {0, 1}) {
    WatchedCluster cluster;
    cluster.sms[1]->setup.partitions.clear();
    ASSERT_TRUE(cluster.sms[1]->reload().accepted);
    cluster.sms[0]->setup.partitions += "Tenant=0x10:ALL_CAS=full;";
    ASSERT_TRUE(cluster.sms[0]->reload().accepted);
    cluster.world.run_for(1s);
    const auto in_force = settings_of(cluster.world.fabric());
    if (master == 1) cluster.sms[0]->stop();
    cluster.world.run_for(3s);
    cluster.sms[master]->setup.partitions.clear();
    EXPECT_FALSE(cluster.sms[master]->reload().accepted);
    cluster.world.run_for(3s);
    EXPECT_EQ(settings_of(cluster.world.fabric()), in_force);
  }
}

}  // namespace
}  // namespace weft::testing
