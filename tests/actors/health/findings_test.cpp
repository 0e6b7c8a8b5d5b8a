// What `weft health` finds, and what the automatic drain does about it.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "control/auto_drain.hpp"
#include "tests/actors/health/site.hpp"
#include "tests/actors/host.hpp"

namespace weft::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string part_of(const Json& finding, const char* part) { return finding.at(part); }

TEST(Health, JudgesRatesAndNotOldTotals) {
  MonitoredSite site("perfmgr FALSE");
  site.world.apply("increment leaf-0 5 SymbolErrorCounter 9000");
  site.daemon->stop();
  site.daemon = &site.start("");
  site.after("increment leaf-0 5 SymbolErrorCounter 2");
  EXPECT_THAT(site.summary(), IsEmpty());
  site.after("garble leaf-0 5 1e-9", 21s);
  const Json finding = site.findings().at(0);
  EXPECT_EQ(finding["ends"][1]["name"], "spine-0");
  EXPECT_THAT(part_of(finding, "evidence"), HasSubstr("SymbolErrorCounter rose by"));
  EXPECT_THAT(part_of(finding, "advice"), HasSubstr("`weft drain leaf-0/5`"));
  EXPECT_LT(finding["since"], finding["last_seen"]);
  EXPECT_GE(finding["host_count"], 8);
  EXPECT_EQ(site.ask("health", {{"node", "leaf-1"}})["findings"].size(), 0U);
  site.after("heal", 70s);
  EXPECT_THAT(site.summary(), IsEmpty());
  EXPECT_EQ(site.daemon->count<FindingRaised>(), 1U);
  EXPECT_EQ(site.daemon->count<FindingCleared>(), 1U);
}

TEST(Health, ACounterThatIsStuckDoesNotEndAFinding) {
  MonitoredSite site;
  site.after("garble host-5 1 1e-4", 100s);
  EXPECT_THAT(site.summary(), ElementsAre("bit_errors leaf-1/2"));
  EXPECT_EQ(site.ask("health")["poll"]["stuck_counters"], 2);
}

TEST(Health, NamesEachKindOfFaultOnce) {
  const std::pair<const char*, const char*> cases[] = {
      {"kill spine-1", "switch_lost spine-1"},
      {"pull leaf-2 6", "link_down leaf-2/6"},
      {"flap leaf-2 6 4 8000", "flapping leaf-2/6"},
      {"flap host-9 1 3 6000", "flapping leaf-2/2"},
      {"degrade leaf-3 7 1x EDR", "narrow_link leaf-3/7"},
      {"degrade host-13 1 4x FDR", "slow_link leaf-3/2"},
      {"increment leaf-3 1 PortXmitDiscards 4", "discards leaf-3/1"},
      {"increment leaf-3 1 VL15Dropped 40", "discards leaf-3/1"},
      {"storm leaf-4 6 129 5 1000", "error_traps leaf-4/6"},
      {"cable leaf-0 5 leaf-1 5", "cabling leaf-0/5"}};
  for (const auto& [fault, expected] : cases) {
    MonitoredSite site;
    site.after(fault);
    const auto found = site.summary();
    EXPECT_THAT(found, ::testing::Contains(expected)) << fault;
    if (!std::string_view(fault).starts_with("cable")) {
      EXPECT_EQ(found.size(), 1U) << fault;
    }
    for (const Json& finding : site.findings()) EXPECT_NE(finding["since"], Json()) << fault;
  }
}

TEST(Health, SeesAHostCableFlapWithoutCountersButNoRebootAsAFault) {
  MonitoredSite site("perfmgr FALSE");
  site.after("reboot host-5", 2s);
  site.after("kill host-6", 2s);
  site.after("flap host-9 1 3 6000");
  EXPECT_THAT(site.summary(), ElementsAre("flapping leaf-2/2"));
  EXPECT_EQ(site.findings()[0]["hosts"], Json::array({"host-9"}));
}

TEST(Health, ASilentAgentIsAFindingUntilItAnswers) {
  MonitoredSite site;
  site.wire.deaf = site.world.fabric().port(site.port("leaf-2", 0)).info.lid;
  site.world.run_for(16s);
  EXPECT_THAT(site.summary(), ElementsAre("silent_agent leaf-2"));
  EXPECT_EQ(site.findings()[0]["host_count"], 4);
  site.wire.deaf = no_lid;
  site.world.run_for(6s);
  EXPECT_THAT(site.summary(), IsEmpty());
}

TEST(Health, AHungSwitchIsSilentAndNotLost) {
  MonitoredSite site("perfmgr FALSE");
  site.after("silence spine-1", 90s);
  ASSERT_THAT(site.summary(), ElementsAre("silent_node spine-1"));
  EXPECT_THAT(part_of(site.findings()[0], "evidence"), HasSubstr("its links are up"));
}

TEST(Health, ARefusedJoinIsAFindingUnlessNobodyHasMadeTheGroup) {
  MonitoredSite site;
  Host host(site.world, 7);
  EXPECT_FALSE(host.gets(plain_join({0xff12'401b'ffff'0000, 0x16}, host.gid())));
  EXPECT_THAT(site.summary(), IsEmpty());
  McMemberRecord other = usual_group();
  other.qkey = 0x77;
  EXPECT_FALSE(host.gets(join_like(other, broadcast_mgid, host.gid())));
  EXPECT_THAT(site.summary(), ElementsAre("refused_joins host-7/1"));
}

TEST(Health, TellsASlowReceiverFromAnOverloadedLink) {
  for (const bool is_stalled : {true, false}) {
    MonitoredSite site;
    if (is_stalled) site.world.apply("stall host-5");
    const std::vector senders{site.port("host-4"), site.port("host-12"), site.port("host-20")};
    site.carry(sim::flows_between(senders, std::vector{site.port("host-5")}), 12s);
    site.world.run_for(11s);
    ASSERT_THAT(site.summary(),
                ElementsAre(is_stalled ? "slow_receiver leaf-1/2" : "overloaded_link leaf-1/2"));
    EXPECT_EQ(site.findings()[0]["hosts"], Json::array({"host-4", "host-5", "host-12", "host-20"}));
  }
}

TEST(Health, WaitingForAnIdleSwitchIsCongestionOfUnknownCause) {
  MonitoredSite site;
  site.after("increment leaf-0 5 PortXmitWait 1000000000");
  ASSERT_THAT(site.summary(), ElementsAre("congestion leaf-0/5"));
  EXPECT_THAT(part_of(site.findings()[0], "text"), HasSubstr("no port is seen to be busy"));
  site.world.run_for(70s);
  EXPECT_THAT(site.summary(), IsEmpty());
}

TEST(Health, ABurstThatASpreadPollCutsInTwoHasOneRoot) {
  for (const Duration moment : {43s, 50s, 57s, 64s, 71s}) {
    MonitoredSite site("perfmgr_sweep_time_s 40", "ft3:12");
    site.world.apply("stall host-200");
    site.world.run_for(moment);
    const std::vector senders{site.port("host-4"), site.port("host-400")};
    site.carry(sim::flows_between(senders, std::vector{site.port("host-200")}), 500ms);
    site.world.run_for(80s);
    EXPECT_THAT(site.summary(), ElementsAre(::testing::StartsWith("slow_receiver")));
  }
}

TEST(Health, FindingsOutliveARestartAndAFailover) {
  MonitoredSite site;
  const auto develop_faults = [&] {
    site.world.apply("degrade leaf-3 7 1x EDR");
    site.after("increment leaf-0 5 SymbolErrorCounter 900");
    EXPECT_THAT(site.summary(), ElementsAre("bit_errors leaf-0/5", "narrow_link leaf-3/7"));
    Json all = site.findings();
    // Files keep milliseconds.
    for (Json& each : all) each["since"] = part_of(each, "since").substr(0, 23);
    return all;
  };
  const auto expect_kept = [&](const Json& before) {
    const Json after = site.findings();
    ASSERT_EQ(after.size(), before.size());
    for (std::size_t at = 0; at < after.size(); ++at) {
      EXPECT_THAT(part_of(after[at], "since"), HasSubstr(part_of(before[at], "since")));
      EXPECT_EQ(after[at]["evidence"], before[at]["evidence"]);
      EXPECT_EQ(after[at]["hosts"], before[at]["hosts"]);
    }
  };
  Json before = develop_faults();
  site.daemon->stop();
  site.daemon = &site.start("");
  expect_kept(before);

  site.daemon->stop();
  site.daemon = &site.start("sm_priority 9", 0, "first");
  TestDaemon& standby = site.start("sm_priority 8", 8, "second");
  before = develop_faults();
  std::exchange(site.daemon, &standby)->stop();
  site.world.run_for(15s);
  expect_kept(before);
  EXPECT_EQ(standby.count<FindingRaised>(), 0U);
}

/// Lets time pass, and has the automatic drain act after each poll, as the server does.
void run_with_auto_drain(MonitoredSite& site, Duration time) {
  const Operator at(site.world, *site.daemon);
  control::AutoDrain drain(at.dispatcher());
  const Instant end = site.world.now() + time;
  for (std::size_t polls = site.daemon->count<PollEnded>(); site.world.now() < end; ++polls) {
    site.world.run_until([&] { return site.daemon->count<PollEnded>() > polls; });
    drain.act();
  }
}

bool routes_use(MonitoredSite& site, std::string_view node, PortNumber number) {
  const sim::Device& device = site.world.fabric().device_of(site.port(node, number));
  return std::ranges::any_of(sim::host_ports(site.world.fabric()), [&](PortIndex host) {
    return device.route(site.world.fabric().port(host).info.lid) == number;
  });
}

TEST(AutomaticDrain, OnlyRecommendsByDefault) {
  MonitoredSite site;
  site.world.apply("garble leaf-0 5 1e-9");
  run_with_auto_drain(site, 30s);
  EXPECT_TRUE(routes_use(site, "leaf-0", 5));
}

TEST(AutomaticDrain, DrainsWithinItsBudgetAndBringsBackWhatIsClean) {
  MonitoredSite site("auto_drain TRUE\nauto_drain_clean_s 100\nauto_drain_error_rate 1e-11");
  site.ask("drain", {{"target", "leaf-7/8"}});
  for (const char* fault : {"garble leaf-0 5 2e-10", "garble leaf-0 6 1e-10",
                            "garble leaf-1 5 3e-12", "garble host-9 1 1e-10"})
    site.world.apply(fault);
  site.world.apply("increment leaf-2 5 SymbolErrorCounter 5000");
  run_with_auto_drain(site, 150s);
  EXPECT_FALSE(routes_use(site, "leaf-0", 5));
  // Beyond the budget, below the threshold, and one burst.
  EXPECT_TRUE(routes_use(site, "leaf-0", 6) && routes_use(site, "leaf-1", 5) &&
              routes_use(site, "leaf-2", 5));
  EXPECT_EQ(site.daemon->count<AutoDrained>(), 1U);
  ASSERT_EQ(site.daemon->count<AutoDrainRefused>(), 1U);
  EXPECT_THAT(site.daemon->all<AutoDrainRefused>()[0].reason, HasSubstr("leaf-0 would lack 50%"));
  EXPECT_THAT(part_of(site.findings()[0], "advice"), HasSubstr("the link is drained"));

  site.world.apply("heal");
  run_with_auto_drain(site, 50s);
  site.daemon->stop();
  site.daemon = &site.world.bring_up(site.daemon->setup);
  run_with_auto_drain(site, 35s);
  EXPECT_FALSE(routes_use(site, "leaf-0", 5));
  run_with_auto_drain(site, 60s);
  EXPECT_TRUE(routes_use(site, "leaf-0", 5));
  EXPECT_FALSE(routes_use(site, "leaf-7", 8));
  EXPECT_EQ(site.world.faults(), "");
}

TEST(AutomaticDrain, OneBurstDrainsNothingHoweverItIsCounted) {
  MonitoredSite site("auto_drain TRUE");
  // One fills its counter, and one shows at the far end a poll later.
  site.world.apply("increment leaf-1 5 SymbolErrorCounter 70000");
  site.world.apply("increment leaf-0 5 SymbolErrorCounter 5000");
  run_with_auto_drain(site, 1ms);
  site.world.apply("increment spine-0 1 SymbolErrorCounter 5000");
  run_with_auto_drain(site, 30s);
  EXPECT_THAT(site.summary(),
              ::testing::UnorderedElementsAre("bit_errors leaf-0/5", "bit_errors leaf-1/5"));
  EXPECT_EQ(site.daemon->count<AutoDrained>(), 0U);
}

TEST(AutomaticDrain, LeavesALinkThatHasNoWayRound) {
  MonitoredSite site("auto_drain TRUE\nauto_drain_budget 100", "mesh:3");
  const sim::Fabric& fabric = site.world.fabric();
  const auto ports = fabric.port_indices();
  const PortIndex link = *std::ranges::find_if(ports, [&](PortIndex port) {
    const PortIndex peer = fabric.port(port).peer;
    return peer != no_port && fabric.device_of(port).is_switch() &&
           fabric.device_of(peer).is_switch();
  });
  site.world.simulator()->apply(
      {.kind = sim::FaultKind::garble, .ports = {link}, .fraction = 1e-9});
  run_with_auto_drain(site, 30s);
  EXPECT_EQ(site.daemon->count<AutoDrainRefused>(), 1U);
  EXPECT_EQ(site.ask("status")["drains"].size(), 0U);
}

}  // namespace
}  // namespace weft::testing
