// How the performance manager reads counters.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "tests/actors/health/site.hpp"

namespace weft::testing {
namespace {

constexpr const char* rare_polls = "perfmgr_sweep_time_s 3600\n";

TEST(Polling, IsOffUnlessAskedForAndAReloadTurnsItOn) {
  MonitoredSite site("perfmgr FALSE");
  site.world.run_for(20s);
  EXPECT_TRUE(site.wire.gets.empty());
  EXPECT_EQ(site.ask("health")["perfmgr"], false);
  EXPECT_EQ(site.ask("poll")["code"], "not_ready");
  site.daemon->setup.options = "perfmgr TRUE";
  site.daemon->reload();
  site.world.run_for(1s);
  EXPECT_EQ(site.ask("health")["poll"]["ports"], 128);
}

TEST(Polling, ReadsEachCounterInTheWidestFormThatTheDeviceHas) {
  using enum sim::ExtendedCounters;
  constexpr std::uint64_t large = std::uint64_t{1} << 40;
  for (const auto extent : {none, data, traffic, all}) {
    MonitoredSite site(rare_polls, "ft2:4", {.extended_counters = extent});
    sim::PortCounters& counters = site.world.fabric().port(site.port("leaf-1", 3)).counters;
    for (const PortCounter counter : all_port_counters)
      counters.add(sim::Counter{raw(counter)}, raw(counter) + 1);
    const PortSample small = site.poll("leaf-1", 3);
    for (const PortCounter counter : all_port_counters) {
      EXPECT_EQ(small.increase[counter], raw(counter) + 1U) << to_string(counter);
      counters.add(sim::Counter{raw(counter)}, large);
    }
    site.wire.gets.clear();
    const PortSample sample = site.poll("leaf-1", 3);
    EXPECT_EQ(sample.increase[PortCounter::receive_data] == large, extent != none);
    EXPECT_EQ(sample.increase[PortCounter::symbol_errors] == large, extent == all);
    EXPECT_EQ(std::popcount(sample.saturated), extent == all ? 0 : extent == none ? 18 : 14);
    // Two for each port, but a switch whose sums stand still needs only them and one.
    const bool needs_two = extent == data || extent == traffic;
    EXPECT_GE(site.wire.gets.size(), needs_two ? 32U + 8 + 6 + 4 : 32U);
    EXPECT_LE(site.wire.gets.size(), needs_two ? 32U + 8 + 6 + 8 : 32U);
    EXPECT_TRUE(site.wire.sets.empty());
  }
}

TEST(Polling, ASwitchsSumsHideNoChangeOfAnyPort) {
  MonitoredSite site(rare_polls, "ft2:4");
  sim::Fabric& fabric = site.world.fabric();
  std::mt19937 random(1);
  std::size_t fewest_mads = SIZE_MAX;
  for (int round = 0; round < 120; ++round) {
    const auto leaf = fmt::format("leaf-{}", 1 + random() % 3);
    const PortIndex port = site.port(leaf, 1 + random() % 4);
    const PortCounter counter = all_port_counters[random() % 12];
    switch (random() % 6) {
      case 0: fabric.port(port).counters = {}; break;
      case 1: site.after(fmt::format("pull {} 1", leaf), 1s); break;
      case 2: site.after("heal", 1s); break;
      default: fabric.port(port).counters.add(sim::Counter{raw(counter)}, 1U << random() % 5);
    }
    // One poll may be cut short, and the next must make up for it.
    if (random() % 4 == 0) site.wire.deaf = fabric.port(site.port(leaf, 0)).info.lid;
    if (site.wire.deaf != no_lid) site.ask("poll");
    site.wire = {};
    site.ask("poll");
    fewest_mads = std::min(fewest_mads, site.wire.gets.size());
    const auto poll = site.state().poll;
    for (const PortIndex each : poll->topology().port_indices()) {
      if (!poll->ports[each].is_fresh) continue;
      const PortIndex real =
          site.port(poll->topology().node_of(each).label(), poll->topology().port(each).number);
      const std::uint64_t held = fabric.port(real).counters.read(sim::Counter{raw(counter)});
      if ((poll->ports[each].saturated & bit_of(counter)) != 0) continue;
      ASSERT_EQ(poll->ports[each].values[counter], held) << round << fabric.port_name(real);
    }
  }
  EXPECT_LT(fewest_mads, 50U);
}

TEST(Polling, ARiseThatAClearHidesFromTheSumsIsFoundWithinEightPolls) {
  MonitoredSite site(rare_polls);
  site.world.apply("increment leaf-1 3 SymbolErrorCounter 5");
  site.poll("leaf-1", 3);
  site.world.fabric().port(site.port("leaf-1", 3)).counters = {};
  site.world.apply("increment leaf-1 4 SymbolErrorCounter 5");
  std::uint64_t rise = 0;
  for (int polls = 0; polls < 8; ++polls)
    rise += site.poll("leaf-1", 4).increase[PortCounter::symbol_errors];
  EXPECT_EQ(rise, 5U);
}

TEST(Polling, CountsOnAfterAnotherToolHasCleared) {
  MonitoredSite site(rare_polls);
  site.world.apply("increment host-3 1 PortRcvErrors 500");
  site.poll("host-3", 1);
  site.world.fabric().port(site.port("host-3")).counters = {};
  site.world.apply("increment host-3 1 PortRcvErrors 7");
  EXPECT_EQ(site.poll("host-3", 1).increase[PortCounter::receive_errors], 7U);
}

TEST(Polling, ClearsOnlyWhatIsNearlyFullAndHasNoWideForm) {
  MonitoredSite site(rare_polls + std::string("perfmgr_clear_saturated TRUE"), "ft2:4",
                     {.clears_both_counters = true});
  site.world.apply("increment leaf-1 3 PortXmitData 5000000000");
  site.world.apply("increment leaf-1 3 SymbolErrorCounter 40000");
  site.poll("leaf-1", 3);
  EXPECT_TRUE(site.wire.sets.empty());
  for (int round = 0; round < 2; ++round) {
    site.world.apply("increment leaf-1 3 PortXmitWait 5000000000");
    EXPECT_EQ(site.poll("leaf-1", 3).increase[PortCounter::transmit_wait], 0xffff'ffffU);
  }
  const PortSample after = site.poll("leaf-1", 3);
  EXPECT_EQ(site.wire.sets.size(), 2U);
  EXPECT_EQ(after.values[PortCounter::transmit_wait], 0U);
  EXPECT_EQ(after.values[PortCounter::symbol_errors], 40'000U);
  EXPECT_EQ(after.values[PortCounter::transmit_data], 5'000'000'000U);
}

TEST(Polling, FollowsRedirectionUnlessToldNotTo) {
  for (const bool follows : {true, false}) {
    MonitoredSite site(fmt::format("{}perfmgr_redir {}", rare_polls, follows));
    site.wire.redirecting = site.world.fabric().port(site.port("leaf-2", 0)).info.lid;
    site.world.apply("increment leaf-2 8 PortRcvErrors 2");
    EXPECT_EQ(site.poll("leaf-2", 8).increase[PortCounter::receive_errors], follows ? 2U : 0U);
    EXPECT_EQ(site.wire.redirected, follows ? 17U : 0U);
    EXPECT_EQ(site.daemon->all<PollEnded>().back().unread, follows ? 0U : 8U);
  }
}

TEST(Polling, FollowsAHostOnlyToALidOfItsOwn) {
  MonitoredSite site(rare_polls);
  const auto lid_of = [&](std::string_view node, PortNumber number) -> Lid {
    return site.world.fabric().port(site.port(node, number)).info.lid;
  };
  site.wire.redirecting = lid_of("host-9", 1);
  for (const Lid other : {lid_of("host-3", 1), lid_of("leaf-2", 0), last_unicast_lid, no_lid}) {
    site.wire.redirect_lid = other;
    EXPECT_FALSE(site.poll("host-9", 1).is_fresh);
    EXPECT_EQ(site.wire.redirected, 0U);
  }
  site.wire.redirect_lid.reset();
  EXPECT_TRUE(site.poll("host-9", 1).is_fresh);
}

TEST(Polling, IsSpreadOverItsPeriod) {
  MonitoredSite site("perfmgr_sweep_time_s 40", "ft3:12",
                     {.extended_counters = sim::ExtendedCounters::all});
  site.wire.gets.clear();
  site.world.run_for(78s);
  std::map<std::int64_t, std::size_t> by_quarter;
  for (const Instant time : site.wire.gets) ++by_quarter[(time - site.wire.gets.front()) / 10s];
  EXPECT_EQ(site.wire.gets.size(), 2592U);
  ASSERT_EQ(by_quarter.size(), 4U);
  for (const auto& [quarter, count] : by_quarter) EXPECT_NEAR(count, 2592 / 4.0, 150);
}

TEST(Polling, HonoursTheKeysThatNarrowIt) {
  MonitoredSite site(
      "perfmgr_ignore_cas TRUE\nperfmgr_query_cpi FALSE\n"
      "perfmgr_max_outstanding_queries 1");
  EXPECT_EQ(site.wire.gets.size(), 96U);
  EXPECT_EQ(site.ask("health")["poll"]["ports"], 96);
}

TEST(Polling, LogsAndDumpsAsAskedAndKeepsNodesThatHaveGone) {
  const TemporaryFolder dumps;
  MonitoredSite site(fmt::format(
      "perfmgr_rm_nodes FALSE\nperfmgr_xmit_wait_log TRUE\nperfmgr_xmit_wait_threshold 100\n"
      "event_db_dump_file {}/counters.log",
      dumps.path()));
  site.world.apply("increment leaf-0 5 PortXmitWait 100");
  site.world.apply("increment leaf-0 6 PortXmitWait 101");
  site.after("increment host-9 1 SymbolErrorCounter 2");
  std::vector<std::string> rises;
  for (const CountersRose& rise : site.daemon->all<CountersRose>()) rises.push_back(rise.rises);
  EXPECT_THAT(rises, ::testing::UnorderedElementsAre("PortXmitWait rose by 101",
                                                     "SymbolErrorCounter rose by 2"));
  site.after("kill host-9");
  std::string dump;
  std::getline(std::ifstream(dumps.path() + "/counters.log"), dump, '\0');
  EXPECT_THAT(dump, ::testing::ContainsRegex("host-9\t0x[0-9a-f]+\t1\tFALSE\t[0-9]+\t2\t0\t"));
}

TEST(Polling, EndsWithTheMastershipAndOutlivesItsActor) {
  MonitoredSite site;
  site.daemon->crash("health");
  site.after("garble leaf-0 5 1e-9");
  EXPECT_THAT(site.summary(), ::testing::ElementsAre("bit_errors leaf-0/5"));
  site.start("perfmgr FALSE\nsm_priority 9", 8);
  site.world.run_for(30s);
  site.wire.gets.clear();
  site.world.run_for(20s);
  EXPECT_TRUE(site.wire.gets.empty());
  EXPECT_EQ(site.ask("health")["code"], "not_master");
}

}  // namespace
}  // namespace weft::testing
