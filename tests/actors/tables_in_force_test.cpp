// What Weft says and believes of tables, against what the devices hold.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "messages/events/sweep.hpp"
#include "messages/inspection.hpp"
#include "tests/actors/operator.hpp"

namespace weft::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;

constexpr const char* closed_default = "Default=0x7fff:ALL=limited,SELF=full;";

std::string tenant(unsigned key, std::initializer_list<unsigned> hosts) {
  std::string text = fmt::format("t{0}={0},defmember=full:", key);
  for (const unsigned host : hosts) text += fmt::format("{:#x},", 0x0002'c901'0000'0001 + 2 * host);
  text.back() = ';';
  return text;
}

std::map<std::string, std::string> key_states(const Operator& user, const char* port) {
  std::map<std::string, std::string> states;
  const Json answer = user.ask("port", {{"port", port}});
  for (const Json& key : answer.at("pkeys")) states[key.at("pkey")] = key.at("state");
  return states;
}

/// Changes one entry of each kind of table, on a leaf and on one of its hosts.
void overwrite_tables(sim::Fabric& fabric) {
  sim::Device& leaf = fabric.device(fabric.node_named("leaf-2"));
  leaf.linear.open(2, 1)[0] = no_route;
  fabric.port(leaf.port(3)).arbitration[0].open(1, 1)[0].weight = 99;
  std::ranges::fill(fabric.port(leaf.port(4)).sl2vl.open(0, 5), Sl2VlMap{});
  fabric.port(fabric.seat(4)).pkeys.open(0, 1)[0] = PKey{0xffff};
}

TEST(TablesInForce, KeysThatAHostHasNotAcknowledgedAreMarked) {
  World world("ft2:4");
  TestDaemon& daemon = world.bring_up({.partitions = closed_default + tenant(0x10, {1, 4})});
  const Operator user(world, daemon);
  EXPECT_THAT(key_states(user, "host-4"),
              ElementsAre(Pair("0x7fff", "acknowledged"), Pair("0x8010", "acknowledged")));

  world.apply("silence host-4");
  daemon.setup.partitions = closed_default + tenant(0x20, {1, 4});
  daemon.reload();
  world.run_for(30s);
  EXPECT_THAT(key_states(user, "host-4"),
              ElementsAre(Pair("0x7fff", "acknowledged"), Pair("0x8010", "revoked"),
                          Pair("0x8020", "intended")));
  EXPECT_THAT(key_states(user, "leaf-2/1"),
              ElementsAre(Pair("0x7fff", "acknowledged"), Pair("0x8020", "acknowledged")));
  const auto counts = [&] {
    std::vector<std::string> rows;
    const Json answer = user.ask("partitions");
    for (const Json& row : answer.at("partitions")) {
      rows.push_back(fmt::format("{} {} {} {}", row.at("name").dump(), row.at("full").dump(),
                                 row.at("intended").dump(), row.at("revoked").dump()));
    }
    return rows;
  };
  EXPECT_THAT(counts(), ElementsAre("\"Default\" 1 0 0", "\"t32\" 1 1 0", "null 1 0 1"));

  world.apply("revive host-4");
  world.run_for(30s);
  EXPECT_THAT(counts(), ElementsAre("\"Default\" 1 0 0", "\"t32\" 2 0 0"));
}

TEST(TablesInForce, QosTablesAreShownAsAcknowledgedRefusedOrIntended) {
  World world("ft2:4");
  world.apply("refuse host-3 arbitration");
  TestDaemon& daemon = world.bring_up({.options = "qos TRUE"});
  const Operator user(world, daemon);
  const auto states = [&](const char* port) {
    const Json answer = user.ask("port", {{"port", port}});
    return std::pair<std::string, std::string>(answer.at("sl2vl_state"),
                                               answer.at("arbitration_state"));
  };
  EXPECT_THAT(states("host-3"), Pair("acknowledged", "refused"));
  const Json status = user.ask("status");
  EXPECT_EQ(status.at("subnet"), "up");
  EXPECT_THAT(status.at("lacking").dump(), HasSubstr("arbitration tables were refused by 1 port"));

  world.apply("silence host-5");
  daemon.setup.options += "\nqos_sl2vl 0,0,1";
  daemon.reload();
  world.run_for(30s);
  EXPECT_EQ(states("host-5").first, "intended");
  EXPECT_THAT(states("host-6"), Pair("acknowledged", "acknowledged"));
}

TEST(TablesInForce, AHostThatIsSilentFromTheStartKeepsNoKeyAtItsSwitch) {
  World world("ft2:4");
  const DaemonSetup setup{.partitions = closed_default + tenant(0x10, {1, 4})};
  world.bring_up(setup).stop();
  sim::Fabric& fabric = world.fabric();
  const PortIndex guard = fabric.link_peer(fabric.seat(4));
  world.apply("silence host-4");
  fabric.port(guard).info.enforce_inbound = 0;
  const TestDaemon& daemon = world.bring_up(setup);
  world.run_for(10s);
  EXPECT_THAT(fabric.pkeys(guard), Not(Contains(PKey{0x8010}))) << daemon.log();
  EXPECT_EQ(+fabric.port(guard).info.enforce_inbound, 1);
  EXPECT_TRUE(fabric.port(guard).is_active());

  world.apply("revive host-4");
  world.run_for(20s);
  EXPECT_THAT(fabric.pkeys(guard), Contains(PKey{0x8010})) << daemon.log();
  EXPECT_EQ(world.faults(), "");
}

TEST(TablesInForce, AFullSweepAndAReloadReadEveryTableBack) {
  for (const bool by_reload : {false, true}) {
    World world("ft2:4");
    TestDaemon& daemon =
        world.bring_up({.options = "qos TRUE\nsweep_interval 0", .partitions = closed_default});
    const sim::Fabric before = world.fabric();
    overwrite_tables(world.fabric());
    caf::anon_send(daemon.children().sweep, SweepNow{false});
    world.run_for(1s);
    ASSERT_NE(settings_of(world.fabric()), settings_of(before));
    if (by_reload) {
      daemon.reload();
    } else {
      caf::anon_send(daemon.children().sweep, SweepNow{true});
    }
    world.run_for(1s);
    EXPECT_EQ(settings_of(world.fabric()), settings_of(before)) << daemon.log();
    EXPECT_EQ(addresses_and_routes_of(world.fabric()), addresses_and_routes_of(before));
    EXPECT_THAT(daemon.log(), HasSubstr("the P_Key table of \"host-4\""));
  }
}

TEST(TablesInForce, ReadingEverythingBackGivesWayToARepairAndThenGoesOn) {
  World world("ft2:4", 1, sim::TimeModel::assumed());
  TestDaemon& daemon =
      world.bring_up({.options = "qos TRUE\nsweep_interval 0", .partitions = closed_default});
  sim::Fabric& fabric = world.fabric();
  overwrite_tables(fabric);
  bool pulled = false;
  world.simulator()->network().watch([&](PortIndex, const SmpPacket& smp) {
    if (smp.header.attribute == raw(SmpAttribute::sl2vl_table) && !std::exchange(pulled, true))
      fabric.pull(fabric.port_named("leaf-3", 3));
    return true;
  });
  world.counters() = {};
  const std::size_t sweeps = daemon.count<SweepStarted>();
  caf::anon_send(daemon.children().sweep, SweepNow{true});
  world.run_for(5s);
  ASSERT_TRUE(pulled);
  EXPECT_EQ(daemon.all<SweepStarted>().at(sweeps + 1).cause, "trap");
  EXPECT_EQ(world.faults(), "") << daemon.log();
  EXPECT_EQ(fabric.pkey(fabric.seat(4), 0), default_pkey);
  EXPECT_NE(fabric.sl2vl(fabric.port_named("leaf-2", 4), 1), Sl2VlMap{});
}

TEST(TablesInForce, WhatAStraySmWritesIsMendedUnasked) {
  for (const char* seat : {"host-0", "spine-1"}) {
    for (const Duration discovery : {Duration(1ms), Duration(3s)}) {
      World world("ft2:4");
      sim::Fabric& fabric = world.fabric();
      const TestDaemon& daemon = world.bring_up({.options = "qos TRUE\nsweep_interval 0",
                                                 .partitions = closed_default,
                                                 .seat = fabric.seat(fabric.node_named(seat))});
      const sim::Fabric before = fabric;
      fabric.set_is_sm(fabric.seat(3), true);
      world.simulator()->network().send_traps();
      world.run_for(discovery);
      // It takes the ports first and writes tables later, perhaps after Weft's first mend.
      for (const PortIndex port : fabric.port_indices()) {
        if (fabric.is_end_port(port))
          fabric.port(port).info.master_sm_lid = fabric.port(fabric.seat(3)).info.lid;
      }
      world.run_for(discovery);
      overwrite_tables(fabric);
      fabric.set_is_sm(fabric.seat(3), false);
      world.run_for(3 * discovery + 1s);
      EXPECT_EQ(settings_of(fabric), settings_of(before)) << daemon.log();
      EXPECT_EQ(addresses_and_routes_of(fabric), addresses_and_routes_of(before));
      EXPECT_EQ(daemon.count<AnotherSmHasWritten>(), 1U) << daemon.log();

      world.run_for(200s);
      world.counters() = {};
      world.run_for(200s);
      EXPECT_EQ(world.counters().total().gets, 0U);
    }
  }
}

}  // namespace
}  // namespace weft::testing
