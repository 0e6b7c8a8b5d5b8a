// What hosts that cache as Linux does can do after each kind of change.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "core/services/queries/fabric_records.hpp"
#include "sim/checker.hpp"
#include "tests/actors/host.hpp"

namespace weft::testing {
namespace {

/// A tree whose eight hosts run IPoIB.
struct IpoibSite {
  explicit IpoibSite(PKey partition = default_pkey, const std::string& shape = "ft2:4")
      : world(shape, 1, sim::TimeModel::assumed()), hosts(*world.simulator(), partition) {}

  TestDaemon& start_member(unsigned member) {
    return world.bring_up({.options = fmt::format("sm_priority {}", 9 - member),
                           .seat = world.fabric().seat(2 * member),
                           .member = fmt::format("sm{}", member)});
  }

  /// Whether every host has joined and resolved its path since that time.
  bool all_ready_since(Instant time) const {
    return std::ranges::all_of(
        hosts.all(), [time](const sim::LinuxHost& host) { return host.ready_at() >= time; });
  }

  std::uint64_t refused() const {
    std::uint64_t sum = 0;
    for (const sim::LinuxHost& host : hosts.all()) sum += host.refused();
    return sum;
  }

  std::string faults() { return world.faults() + faults_of(world, hosts); }

  World world;
  sim::LinuxHosts hosts;
};

TEST(LinuxHosts, KeepAskingADeadMasterUnlessTheyAreToldToRegisterAgain) {
  IpoibSite site;
  site.world.bring_up().stop();
  site.world.bring_up({.options = "no_clients_rereg TRUE", .seat = site.world.fabric().seat(2)});
  EXPECT_THAT(site.faults(), ::testing::HasSubstr("still asks the SA at LID"));
}

TEST(LinuxHosts, FindTheNewMasterOfAClusterWithinASecond) {
  for (const bool hands_over : {false, true}) {
    IpoibSite site;
    TestDaemon& master = site.start_member(0);
    TestDaemon& standby = site.start_member(1);
    ASSERT_EQ(site.faults(), "");
    const Instant death = site.world.now();
    master.stop(hands_over);
    EXPECT_TRUE(site.world.run_until([&] { return site.all_ready_since(death); }, 1s));
    EXPECT_EQ(site.refused(), 0U);
    EXPECT_EQ(site.faults(), "") << standby.log();
  }
}

TEST(LinuxHosts, AreToldEvenIfTheNewMasterDiesAtAnyMoment) {
  for (Duration delay = 200us; delay < 1s; delay += delay / 2) {
    IpoibSite site;
    TestDaemon& first = site.start_member(0);
    TestDaemon& second = site.start_member(1);
    site.start_member(2);
    first.stop();
    site.world.run_for(delay);
    second.stop();
    site.world.run_for(3s);
    EXPECT_EQ(site.faults(), "") << delay.count();
  }
}

TEST(LinuxHosts, AreToldInRoundsAndEachOnlyOnce) {
  World world("ft2:48");
  world.bring_up().stop();
  const auto told = [&](unsigned times) {
    return std::ranges::count(world.fabric().ports(), times, &sim::DevicePort::reregistrations);
  };
  ASSERT_EQ(told(1), 1152);
  const TestDaemon& master = world.start({.seat = world.fabric().seat(100)});
  ASSERT_TRUE(world.run_until([&] { return told(2) > 0; }));
  EXPECT_EQ(told(2), 1024);
  world.run_for(100ms);
  EXPECT_EQ(told(2), 1152);
  EXPECT_THAT(master.log(), ::testing::HasSubstr("SUBNET UP"));

  Host host(world, 7);
  const auto reply = host.ask(
      sa_request(Method::get, SaAttribute::port_info, PortInfoRecord{.lid = host.lid()}, with_lid));
  EXPECT_EQ(reply->record<PortInfoRecord>().info.master_sm_lid.value(), Host(world, 100).lid());
}

TEST(LinuxHosts, ReturnToTheMasterAfterAStraySm) {
  IpoibSite site;
  TestDaemon& master = site.world.bring_up({.options = "sm_priority 9"});
  const auto receivers = sim::check(site.world.fabric()).receivers;
  site.world.bring_up({.options = "sm_key 7", .seat = site.world.fabric().seat(4)}).stop();
  master.reload();
  site.world.run_for(1s);
  EXPECT_EQ(sim::check(site.world.fabric()).receivers, receivers);
  EXPECT_EQ(site.faults(), "") << master.log();
}

TEST(LinuxHosts, StopBackingOffWhenTheSmReturnsFromALongStop) {
  const TemporaryFolder folder;
  IpoibSite site;
  site.world.bring_up({.cache_dir = folder.path()}).stop();
  site.hosts.probe();
  site.world.run_for(20s);
  const std::string file = folder.path("weft-sa.state");
  std::filesystem::last_write_time(file, std::filesystem::last_write_time(file) - 20s);
  site.world.bring_up({.cache_dir = folder.path()});
  EXPECT_THAT(site.hosts.faults(), ::testing::IsEmpty());
}

TEST(LinuxHosts, AreRefusedNothingWhenAReloadGivesThemAPartition) {
  IpoibSite site(PKey{0x10});
  TestDaemon& master = site.world.bring_up({.partitions = "Default=0x7fff:ALL=full;"});
  // Hosts get their keys long before the sweep can end.
  site.world.apply("slow leaf-3 20");
  master.setup.partitions += "A=0x10,ipoib:ALL=full;";
  const Instant reload = site.world.now();
  master.reload();
  EXPECT_TRUE(site.world.run_until([&] { return site.all_ready_since(reload); }, 2s));
  EXPECT_EQ(site.refused(), 0U) << master.log();
}

TEST(LinuxHosts, JoinAgainWhenTheirBroadcastGroupChanges) {
  for (const bool restarts : {false, true}) {
    for (const char* flag : {"mtu=3", "rate=2", "sl=1", "Q_Key=0x1234"}) {
      const TemporaryFolder folder;
      IpoibSite site;
      TestDaemon& master = site.world.bring_up({.options = "qos TRUE", .cache_dir = folder.path()});
      const McMemberRecord before = site.hosts.all().back().broadcast();
      master.setup.partitions = fmt::format("Default=0x7fff,ipoib,{}:ALL=full;", flag);
      if (restarts) {
        master.stop();
        site.world.start(master.setup);
      } else {
        master.reload();
      }
      site.world.run_for(1s);
      EXPECT_FALSE(same_bytes(site.hosts.all().back().broadcast(), before)) << flag;
      EXPECT_EQ(site.faults(), "") << flag;
      EXPECT_EQ(site.refused(), 0U) << flag;
    }
  }
}

TEST(LinuxHosts, NoticeNothingOfARestartOfTheMulticastActor) {
  IpoibSite site;
  TestDaemon& master = site.world.bring_up();
  const auto ready = site.hosts.all().back().ready_at();
  master.crash("multicast");
  site.world.run_for(1s);
  EXPECT_EQ(site.hosts.all().back().ready_at(), ready);
  EXPECT_EQ(site.faults(), "");
  EXPECT_GT(Host(site.world, 3).ask(whole_table(SaAttribute::multicast_forwarding))->count(), 0U);
}

TEST(LinuxHosts, KeepTheirTreesThroughATakeoverAndOnlyWhatDiffersIsWritten) {
  for (const unsigned damaged : {0, 1}) {
    IpoibSite site;
    TestDaemon& master = site.start_member(0);
    TestDaemon& standby = site.start_member(1);
    // These trees are not those that a new master would choose.
    for (const char* fault : {"kill spine-0", "heal"}) {
      for (int groups = 0; groups < 200; ++groups) site.hosts.probe();
      site.world.apply(fault);
      site.world.run_for(5s);
    }
    ASSERT_EQ(site.faults(), "");
    site.world.run_for(1s);
    sim::Fabric& fabric = site.world.fabric();
    if (damaged == 1) fabric.device(fabric.node_named("leaf-3")).multicast.open(300, 1)[0] = 0;
    site.world.counters() = {};
    master.stop();
    site.world.run_for(3s);
    EXPECT_EQ(site.world.counters().smps[SmpAttribute::multicast_forwarding].sets, damaged);
    EXPECT_EQ(site.faults(), "") << standby.log();
  }
}

TEST(LinuxHosts, AreGivenAPeersRealGidForItsLinkLocalOne) {
  World world("ft2:4");
  world.bring_up({.options = "subnet_prefix 0xfec0000000000000"});
  Host host(world, 1);
  const Gid peer = Host(world, 5).gid();
  const auto reply = host.ask(path_request(host.gid(), {default_subnet_prefix, peer.low}));
  EXPECT_EQ(reply->record<PathRecord>().dgid.value(), (Gid{0xfec0'0000'0000'0000, peer.low}));
}

TEST(LinuxHosts, LearnOfANewPrefixAndANewSlForTheSa) {
  for (const char* option : {"subnet_prefix 0xfec0000000000000", "sm_sl 1"}) {
    const TemporaryFolder folder;
    IpoibSite site;
    site.world.bring_up({.cache_dir = folder.path()}).stop();
    const Instant restart = site.world.now();
    site.world.bring_up({.options = option, .cache_dir = folder.path()});
    EXPECT_TRUE(site.all_ready_since(restart)) << option;
    EXPECT_EQ(site.faults(), "") << option;
  }
}

}  // namespace
}  // namespace weft::testing
