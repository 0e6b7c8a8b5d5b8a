// What hosts that cache as Linux does can do after each kind of change.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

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
