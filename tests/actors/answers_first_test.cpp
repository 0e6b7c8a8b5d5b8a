// What hosts wait for comes first, and reading the whole fabric afterwards.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "messages/events/sweep.hpp"
#include "tests/actors/host.hpp"
#include "tests/actors/operator.hpp"

namespace weft::testing {
namespace {

/// Its tables take a tenth of a second to read and write.
constexpr const char* slow_tree = "ft2:12";

/// Waits until the SA of a new master has its view, and hosts know its address.
void run_until_hosts_are_told(World& world, const TestDaemon& daemon) {
  ASSERT_TRUE(world.run_until([&] {
    return daemon.count<SubnetUp>() > 0 ||
           std::ranges::count(daemon.all<StageEnded>(), "reregistration", &StageEnded::stage) > 0;
  }));
}

std::uint64_t smps_for_tables(World& world) {
  using enum SmpAttribute;
  std::uint64_t count = 0;
  for (const auto table : {linear_forwarding, multicast_forwarding, sl2vl_table, pkey_table})
    count += world.counters().smps[table].gets + world.counters().smps[table].sets;
  return count;
}

TEST(AnswersFirst, ANewMasterGivesPathsBeforeItHasReadATableAndShowsNoneMeanwhile) {
  for (const NodeIndex seat : {0, 9}) {
    World world(slow_tree, 1, sim::TimeModel::assumed());
    DaemonSetup setup{.options = "qos TRUE", .partitions = "Default=0x7fff,ipoib:ALL=full;"};
    world.bring_up(setup).stop();
    const sim::Fabric before = world.fabric();
    Host host(world, 20);
    const Host other(world, 40);
    setup.seat = world.fabric().seat(seat);
    world.counters() = {};
    const TestDaemon& daemon = world.start(setup);
    run_until_hosts_are_told(world, daemon);
    EXPECT_EQ(smps_for_tables(world), 0U);
    EXPECT_TRUE(host.gets(path_request(host.gid(), other.gid())));
    EXPECT_TRUE(host.gets(plain_join(broadcast_mgid, host.gid())));
    EXPECT_FALSE(host.gets(whole_table(SaAttribute::linear_forwarding)));
    EXPECT_NE(Operator(world, daemon).ask("status").at("subnet"), "up");
    EXPECT_EQ(daemon.count<SubnetUp>(), 0U);

    world.run_for(2s);
    EXPECT_EQ(daemon.count<SubnetUp>(), 1U) << daemon.log();
    EXPECT_TRUE(host.gets(whole_table(SaAttribute::linear_forwarding)));
    EXPECT_EQ(world.faults(), "");
    EXPECT_EQ(settings_of(world.fabric()), settings_of(before));
    EXPECT_EQ(addresses_and_routes_of(world.fabric()), addresses_and_routes_of(before));
  }
}

TEST(AnswersFirst, TablesComeFirstWhereAnAnswerWouldDependOnThem) {
  for (const auto& [shape, options] :
       {std::pair{"ft2:4", "lmc 1"},
        {"random:16,degree=4,hosts=2", "qos TRUE\nrouting_engine lash"}}) {
    World world(shape, 1, sim::TimeModel::assumed());
    world.bring_up().stop();
    world.counters() = {};
    const TestDaemon& daemon = world.start({.options = options});
    run_until_hosts_are_told(world, daemon);
    EXPECT_GT(world.counters().smps[SmpAttribute::linear_forwarding].sets, 0U) << daemon.log();
    world.run_for(2s);
    EXPECT_EQ(daemon.count<SubnetUp>(), 1U) << daemon.log();
  }
}

TEST(AnswersFirst, PartitionsAreNotEnforcedBeforeTheirTablesAreWritten) {
  World world("ft2:4", 1, sim::TimeModel::assumed());
  world.bring_up({.options = "part_enforce off"}).stop();
  const sim::DevicePort& guard =
      world.fabric().port(world.fabric().link_peer(world.fabric().seat(4)));
  const TestDaemon& daemon =
      world.start({.partitions = "Default=0x7fff:ALL=full;a=0x10:ALL_CAS=full;"});
  run_until_hosts_are_told(world, daemon);
  EXPECT_EQ(+guard.info.enforce_inbound, 0);
  world.run_for(1s);
  EXPECT_EQ(+guard.info.enforce_inbound, 1);
}

TEST(AnswersFirst, AReloadIsInForceBeforeAnyPortIsRead) {
  World world(slow_tree, 1, sim::TimeModel::assumed());
  TestDaemon& daemon = world.bring_up({.partitions = "Default=0x7fff:ALL=full;"});
  daemon.setup.partitions += "a=0x10:ALL_CAS=full;";
  world.counters() = {};
  daemon.events.clear();
  daemon.reload();
  const PortIndex seat = world.fabric().seat(40);
  ASSERT_TRUE(world.run_until(
      [&] { return std::ranges::count(world.fabric().pkeys(seat), PKey{0x8010}) > 0; }));
  EXPECT_LE(world.counters().smps[SmpAttribute::port_info].gets, 1U);
  world.run_for(2s);
  EXPECT_GE(world.counters().smps[SmpAttribute::port_info].gets,
            2 * daemon.all<SubnetUp>().at(0).census.links);
  EXPECT_EQ(daemon.count<SubnetUp>(), 1U) << daemon.log();
}

TEST(AnswersFirst, AReloadWhileTheOwnLinkIsDownIsInForceWhenItReturns) {
  World world("ft2:4");
  TestDaemon& daemon = world.bring_up({.partitions = "Default=0x7fff:ALL=full;"});
  world.apply("pull host-0 1");
  world.run_for(20s);
  daemon.setup.partitions += "a=0x10:ALL_CAS=full;";
  daemon.reload();
  world.run_for(2s);
  world.apply("heal");
  world.run_for(5s);
  EXPECT_THAT(world.fabric().pkeys(world.fabric().seat(7)), ::testing::Contains(PKey{0x8010}));
}

}  // namespace
}  // namespace weft::testing
