// Devices that lack tables, refuse them, or answer otherwise than the specification says.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "messages/events/fabric.hpp"
#include "messages/events/routing.hpp"
#include "messages/events/sweep.hpp"
#include "messages/inspection.hpp"
#include "sim/hardware_profile.hpp"
#include "tests/actors/world.hpp"
#include "tests/support/shapes.hpp"

namespace weft::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* two_tenants =
    "Default=0x7fff:ALL=limited,SELF=full;A=0x10:0x0002c90100000003=full;";

sim::Fabric profiled(const std::string& shape, const std::string& rules) {
  Blueprint blueprint = blueprint_of(shape);
  Diagnostics diagnostics;
  const auto hardware =
      sim::apply_hardware_profile({"profile", "weft-hardware 1\n" + rules}, blueprint, diagnostics);
  return sim::Fabric(blueprint, hardware.value());
}

TEST(RefusingDevices, TheFabricComesUpSaysOnceWhatIsLackingAndThenRests) {
  for (const auto& [rules, lack] : std::map<std::string, std::string>{
           {"switches sl_mapping=false", "there is no SL2VL table on 24 ports"},
           {"all sl_mapping=false", "there is no SL2VL table on 32 ports"},
           {"all refuses=sl2vl", "SL2VL maps were refused by 32 ports"},
           {"all refuses=arbitration", "arbitration tables were refused by 32 ports"},
           {"\"host-3\" refuses=arbitration",
            "arbitration tables were refused by 1 port, \"host-3"},
           {"switches refuses=pkeys", "P_Key tables were refused by 8 ports"},
           {"all refuses=link_settings", "high limits or rates were refused by 32 ports"}}) {
    SCOPED_TRACE(rules);
    World world(profiled("ft2:4", rules));
    TestDaemon& daemon = world.bring_up({.options = "qos TRUE\nqos_vlarb_low 0:9,1:77"});
    EXPECT_EQ(world.faults(), "") << daemon.log();
    if (rules.ends_with("sl_mapping=false")) {
      EXPECT_EQ(world.counters().total().refused, 0U);
    }
    world.counters() = {};
    world.run_for(70s);
    daemon.reload();
    world.run_for(1s);
    EXPECT_EQ(world.counters().total().sets, 0U) << daemon.log();
    EXPECT_EQ(daemon.count<SubnetNotUp>(), 0U) << daemon.log();
    ASSERT_EQ(daemon.count<DevicesLack>(), 1U) << daemon.log();
    EXPECT_THAT(daemon.log(), HasSubstr(lack));
  }
}

TEST(RefusingDevices, AFullSweepTriesAgainWhatWasRefused) {
  World world("ft2:4");
  const DaemonSetup setup{.options = "qos TRUE\nqos_sl2vl 0,2,1\nqos_vlarb_low 0:9,1:77"};
  for (const char* table : {"sl2vl", "arbitration", "pkeys", "link_settings"})
    world.apply(fmt::format("refuse leaf-1 {}", table));
  TestDaemon& daemon = world.bring_up(setup);
  World obliging("ft2:4");
  obliging.bring_up(setup);
  ASSERT_NE(settings_of(world.fabric()), settings_of(obliging.fabric()));
  world.apply("revive leaf-1");
  caf::anon_send(daemon.children().sweep, SweepNow{true});
  world.run_for(1s);
  EXPECT_EQ(settings_of(world.fabric()), settings_of(obliging.fabric())) << daemon.log();
}

TEST(RefusingDevices, ASwitchThatRefusesTheWildcardGetsEachMap) {
  const DaemonSetup setup{.options = "qos TRUE\nuse_optimized_slvl TRUE\nqos_sl2vl 0,2,1"};
  World world(profiled("ft2:4", "switches wildcard_sl2vl=true refuses=wildcard_sl2vl"));
  const TestDaemon& daemon = world.bring_up(setup);
  World plain("ft2:4");
  plain.bring_up(setup);
  EXPECT_EQ(world.faults(), "") << daemon.log();
  EXPECT_EQ(settings_of(world.fabric()), settings_of(plain.fabric()));
  EXPECT_EQ(daemon.count<DevicesLack>(), 0U) << daemon.log();
}

TEST(RefusingDevices, RoutesNeverRestOnMapsThatASwitchLacks) {
  for (const char* rule : {"sl_mapping=false", "refuses=sl2vl"}) {
    for (const char* engine : {"auto", "dfsssp", "lash"}) {
      SCOPED_TRACE(fmt::format("{} {}", rule, engine));
      World world(profiled("random:16,degree=4,hosts=1", fmt::format("\"sw-1*\" {}", rule)));
      const TestDaemon& daemon =
          world.bring_up({.options = fmt::format("qos TRUE\nrouting_engine {}", engine)});
      world.run_for(3s);
      // The checker sends every path on SL 0, which routes on several VLs would not survive.
      EXPECT_EQ(world.faults(), "") << daemon.log();
      EXPECT_EQ(daemon.count<DevicesLack>(), 1U) << daemon.log();
    }
  }
}

TEST(RefusingDevices, ALinkIsHeldWhereTheProofNeedsItsMap) {
  World world(profiled("ring:6,hosts=1", "\"sw-3\" refuses=sl2vl"));
  const TestDaemon& daemon =
      world.bring_up({.options = "qos TRUE\nrouting_engine dfsssp,no_fallback"});
  EXPECT_FALSE(world.fabric().port(world.fabric().port_named("sw-3", 2)).is_active());
  EXPECT_TRUE(world.fabric().port(world.fabric().port_named("sw-1", 2)).is_active());
  EXPECT_THAT(daemon.log(), HasSubstr("takes no SL2VL map"));
  EXPECT_EQ(daemon.count<SubnetUp>(), 0U);
}

TEST(RefusingDevices, ALinkIsHeldWhereIsolationNeedsItsKeys) {
  for (const auto& [node, held] : {std::pair{"host-2", std::set{2}}, {"leaf-1", std::set{2, 3}}}) {
    World world("ft2:4");
    world.apply(fmt::format("refuse {} pkeys", node));
    const TestDaemon& daemon = world.bring_up({.partitions = two_tenants});
    for (int host = 0; host < 8; ++host) {
      EXPECT_EQ(world.fabric().port(world.fabric().seat(host)).is_active(), !held.contains(host))
          << node << ' ' << host;
    }
    EXPECT_THAT(daemon.log(), HasSubstr("was refused with status"));
    world.apply("heal");
    world.run_for(11s);
    EXPECT_EQ(world.faults(), "") << daemon.log();
  }
}

TEST(RefusingDevices, ASwitchThatRefusesLifetimesStillEnforcesPartitions) {
  World world(profiled("ft2:4", "switches refuses=link_settings"));
  const TestDaemon& daemon = world.bring_up({.partitions = two_tenants});
  EXPECT_EQ(world.faults(), "") << daemon.log();
  const sim::Fabric& fabric = world.fabric();
  EXPECT_EQ(+fabric.port(fabric.link_peer(fabric.seat(3))).info.enforce_inbound, 1);
}

TEST(RefusingDevices, ASwitchWithTooFewKeysCostsAWarning) {
  World world(profiled("ft2:4", "switches pkeys=8 enforcement_pkeys=32"));
  std::string partitions = "Default=0x7fff:ALL=full;";
  for (int key = 1; key <= 8; ++key) partitions += fmt::format("team{0}={0}:ALL=full;", key);
  const TestDaemon& daemon = world.bring_up({.partitions = partitions});
  EXPECT_EQ(world.faults(), "") << daemon.log();
  EXPECT_EQ(std::ranges::count_if(world.fabric().pkeys(world.fabric().seat(1)), is_full_member), 9);
  EXPECT_THAT(daemon.log(), HasSubstr("there is no room for all P_Keys on 6 ports"));
}

TEST(RefusingDevices, AnEchoOfTheOldStateEndsActiveInOneSweep) {
  World world(profiled("ft2:4", "all echoes_old_state=true enhanced_port0=true"));
  const TestDaemon& daemon = world.start(
      {.edit = [](Configuration& configuration) { configuration.options.sweep.once = true; }});
  world.run_for(5s);
  EXPECT_EQ(daemon.exit_status, 0) << daemon.log();
  EXPECT_EQ(world.faults(), "");
  EXPECT_EQ(daemon.count<SweepStarted>(), 1U);
  EXPECT_EQ(world.counters().total().refused, 0U);
}

TEST(RefusingDevices, LinksThatWouldSleepComeBack) {
  World world(profiled("ft2:4", "all sleeps_when_down=true"));
  const TestDaemon& daemon = world.bring_up();
  world.apply("pull host-3 1");
  world.run_for(1s);
  world.apply("plug host-3 1");
  world.run_for(1s);
  EXPECT_TRUE(world.fabric().port(world.fabric().seat(3)).is_active()) << daemon.log();
}

TEST(PortSets, NoSetChangesAStateAndASettingTogether) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    Blueprint blueprint = blueprint_of("ft2:4");
    const auto hardware = sim::mix_hardware(blueprint, seed);
    World world(sim::Fabric(blueprint, hardware));
    world.simulator()->network().take_sets();
    const TestDaemon& daemon = world.bring_up({.options = "qos TRUE\nqos_high_limit 4\nsm_sl 1"});
    EXPECT_EQ(world.faults(), "") << daemon.log();
    unsigned changes = 0;
    for (const sim::SetRecord& set : world.simulator()->network().take_sets()) {
      const auto wanted = decode<PortInfo>(set.data);
      if (set.attribute != SmpAttribute::port_info || wanted.state == PortState::no_change)
        continue;
      ++changes;
      const auto settings = [](const PortInfo& info) {
        return std::tuple(raw(info.lid.value()), raw(info.master_sm_sl), raw(info.neighbor_mtu),
                          +info.operational_vls, +info.hoq_life, +info.vl_stall_count,
                          +info.vl_high_limit, +info.enforce_inbound, +info.overrun_errors);
      };
      EXPECT_EQ(settings(wanted), settings(decode<PortInfo>(*set.before)));
    }
    EXPECT_GE(changes, 64U);
  }
}

TEST(PortSets, AHostsNewLinkRestartsOnceWithItsVlsAndBeforeItsTables) {
  World world(profiled("ft2:4", "all initial_vls=1 enhanced_port0=true\n\"host-3\" initial_vls=8"));
  const TestDaemon& daemon = world.bring_up({.options = "qos TRUE\nqos_sl2vl 0,5"});
  world.run_for(15s);
  const sim::Fabric& fabric = world.fabric();
  EXPECT_EQ(world.faults(), "") << daemon.log();
  EXPECT_THAT(daemon.log(), Not(HasSubstr("not fully up")));
  for (NodeIndex host = 0; host < 8; ++host) {
    const sim::DevicePort& port = fabric.port(fabric.seat(host));
    EXPECT_EQ(port.counters.read(sim::Counter::link_downed), host == 3 ? 0U : 1U);
    EXPECT_EQ(data_vls_of(port.info.operational_vls), 8U);
    EXPECT_EQ(fabric.sl2vl(port.peer)[Sl{1}], Vl{5});
  }
  const sim::Device& spine = fabric.device(fabric.node_named("spine-0"));
  EXPECT_EQ(data_vls_of(fabric.port(spine.port(0)).info.operational_vls), 1U);
  EXPECT_EQ(data_vls_of(fabric.port(spine.port(1)).info.operational_vls), 8U);
  EXPECT_EQ(fabric.port(spine.port(1)).counters.read(sim::Counter::link_downed), 0U);
}

}  // namespace
}  // namespace weft::testing
