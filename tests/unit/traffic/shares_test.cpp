// Weft's arithmetic, judged by packets.

#include <gmock/gmock.h>

#include "core/inspect/vl_share.hpp"
#include "core/stages/qos/shares/report.hpp"
#include "core/stages/routing/torus/inference.hpp"
#include "sim/chance.hpp"
#include "sim/hardware_profile.hpp"
#include "sim/traffic/flow_paths.hpp"
#include "tests/support/subnets.hpp"
#include "tests/unit/traffic/scenes.hpp"

namespace weft::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

ShareReport report_of(const Installed& site, std::uint16_t in_use = 0) {
  return report_shares(*site.subnet, *site.plan.qos, *site.plan.routes->hooks, in_use);
}

/// Runs flows while one port's link is far slower than all others, and long enough for `packets`.
sim::TrafficReport squeeze(sim::Fabric fabric, PortIndex bottleneck,
                           const std::vector<sim::Flow>& flows, unsigned packets = 3000) {
  for (const PortIndex port : fabric.port_indices())
    set_link_rate(fabric.port(port).info, port == bottleneck ? 1 : 12, LaneSpeed::edr);
  const unsigned bytes = sim::FlowPaths(fabric, flows)[0].bytes();
  return sim::run_packet_model(fabric, flows, {.time = Duration(packets * bytes * 8 / 25)});
}

std::vector<PortIndex> exits_of(const sim::Fabric& fabric, const sim::Flow& flow) {
  const sim::FlowPaths paths(fabric, {&flow, 1});
  std::vector<PortIndex> ports;
  ports.reserve(paths.hop_count());
  for (std::uint32_t hop = 0; hop < paths.hop_count(); ++hop) ports.push_back(paths.hop(hop).port);
  return ports;
}

/// Two to `most` SLs, with SL 0 among them.
std::vector<SlPercent> random_shares(sim::Chance& chance, unsigned most) {
  std::set<unsigned> cuts{100};
  std::set<unsigned> sls{0};
  const unsigned count = 2 + chance.below(most - 1);
  while (cuts.size() < count) cuts.insert(1 + chance.below(99));
  while (sls.size() < count) sls.insert(chance.below(15));
  std::vector<SlPercent> shares;
  shares.reserve(count);
  unsigned last = 0;
  for (const unsigned cut : cuts) {
    shares.push_back({static_cast<Sl>(*std::next(sls.begin(), shares.size())),
                      static_cast<std::uint8_t>(cut - std::exchange(last, cut))});
  }
  return shares;
}

TEST(Shares, OnMixedHardwareEachLinkGivesWhatWasAskedOrIsNamed) {
  unsigned kept = 0;
  unsigned named_and_off = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    sim::Chance chance(seed);
    Blueprint blueprint = blueprint_of("mesh:2x1,hosts=3");
    const auto hardware = sim::mix_hardware(blueprint, seed);
    const auto shares = random_shares(chance, 5);
    std::optional<SlPercent> low_latency;
    if (seed % 3 == 0) low_latency = {Sl{15}, static_cast<std::uint8_t>(10 + chance.below(80))};
    const Installed site(sim::Fabric(blueprint, hardware), shares_of(shares, low_latency));
    std::set<PortIndex> named;
    for (const Shortfall& each : report_of(site).shortfalls)
      named.insert(site.model_port(each.port));

    for (const auto& [from, to] : {std::pair{0, 1}, {1, 2}, {2, 3}, {4, 5}, {5, 0}}) {
      std::vector<sim::Flow> flows;
      flows.reserve(shares.size());
      for (const SlPercent& share : shares)
        flows.push_back(flow_of(site.fabric, from, to, raw(share.sl)));
      const auto exits = exits_of(site.fabric, flows[0]);
      for (auto exit = exits.begin(); exit != exits.end(); ++exit) {
        SCOPED_TRACE(fmt::format("seed {}, {}", seed, site.fabric.port_name(*exit)));
        const auto report = squeeze(site.fabric, *exit, flows);
        double error = 0;
        for (std::size_t at = 0; at < shares.size(); ++at)
          error = std::max(error, std::abs(percent_of(report, at) - shares[at].percent));
        // SLs that share a VL on the way to a link cannot pass each other there.
        if (std::any_of(exits.begin(), exit + 1, [&](auto port) { return named.contains(port); })) {
          named_and_off += error > 2;
          continue;
        }
        ++kept;
        ASSERT_LE(error, 2);
        if (!low_latency) continue;
        auto all = flows;
        all.push_back(flow_of(site.fabric, from, to, 15));
        ASSERT_LE(percent_of(squeeze(site.fabric, *exit, all), flows.size()),
                  low_latency->percent + 2);
      }
    }
  }
  EXPECT_GT(kept, 400U);
  EXPECT_GT(named_and_off, 400U);
}

TEST(Shares, LargeTablesMeetEveryRequest) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    sim::Chance chance(seed);
    const sim::Hardware hardware{.arbitration_low = 64, .mtu = static_cast<Mtu>(1 + seed % 5)};
    const Installed site(fabric_of("mesh:2x1,hosts=1", hardware),
                         shares_of(random_shares(chance, 8)));
    ASSERT_THAT(report_of(site).shortfalls, IsEmpty()) << seed;
  }
}

TEST(Shares, ALinkWithTooFewVlsOrEntriesIsNamedWithTheCause) {
  const auto first_reason = [](const sim::Hardware& hardware, const QosSettings& qos) {
    const auto shortfalls =
        report_of(Installed(fabric_of("mesh:2x1,hosts=1", hardware), qos)).shortfalls;
    EXPECT_THAT(shortfalls, SizeIs(6));
    return shortfalls.at(0).reason;
  };
  EXPECT_EQ(first_reason({.data_vls = 2}, shares_of({{Sl{1}, 60}, {Sl{2}, 10}})),
            "SL 0 has the same VL as SL 2");
  EXPECT_THAT(first_reason({.mtu = Mtu::bytes_4096}, shares_of({{Sl{1}, 1}})),
              HasSubstr("SL 1 gets 3.4%, not 1%"));
}

TEST(Shares, AClassTakesItsOwnSharesOrTablesBeforeTheCommonShares) {
  QosSettings qos = shares_of({{Sl{1}, 75}});
  qos.classes[raw(PortClass::adapter)].shares = {{Sl{1}, 20}};
  const auto storage_percent = [&](std::size_t hop) {
    const Installed site(fabric_of("mesh:2x1,hosts=1"), qos);
    const std::vector flows{flow_of(site.fabric, 0, 1, 1), flow_of(site.fabric, 0, 1, 9)};
    return percent_of(squeeze(site.fabric, exits_of(site.fabric, flows[0])[hop], flows), 0);
  };
  EXPECT_NEAR(storage_percent(0), 20, 0.5);
  EXPECT_NEAR(storage_percent(1), 75, 0.5) << "SL 9 is not named, and counts as SL 0";
  qos.classes[raw(PortClass::switch_external)] = {.vlarb_high = VlArbTable{},
                                                  .vlarb_low = {{{{Vl{0}, 96}, {Vl{1}, 32}}}},
                                                  .sl2vl = Sl2VlMap{{0x01}}};
  EXPECT_NEAR(storage_percent(1), 25, 0.5);
}

TEST(Shares, TheLowLatencySlWaitsNoLongerAndTakesNoMoreThanIsReported) {
  for (const std::uint8_t bound : {10, 25, 50, 90}) {
    const Installed site(fabric_of("mesh:2x1,hosts=3", {.arbitration_low = 64}),
                         shares_of({{Sl{1}, 70}}, SlPercent{Sl{2}, bound}));
    const SlGrant grant = report_of(site).grants.at(0).sls.at(2);
    std::vector flows{flow_of(site.fabric, 2, 5, 2), flow_of(site.fabric, 0, 3, 0),
                      flow_of(site.fabric, 1, 4, 1)};
    const double greedy = percent_of(sim::run_packet_model(site.fabric, flows), 0);
    EXPECT_NEAR(greedy, 100 * grant.most, 0.5);
    EXPECT_LE(greedy, bound + 0.5);

    flows[0].payload = 64;
    flows[0].rate = 0.1;
    const Duration idle =
        sim::run_packet_model(site.fabric, {flows.data(), 1}).flows[0].mean_latency;
    const Duration busy = sim::run_packet_model(site.fabric, flows).flows[0].longest_latency;
    EXPECT_NEAR((busy - idle).count() / 165.92, *grant.wait - 0.3, 0.35) << +bound;
    EXPECT_LE(*grant.wait, 100U / bound + 1);
  }
}

TEST(Shares, HoldOnEnginesThatNeedVls) {
  const std::string shape = "torus:5x5,hosts=1";
  const RoutingSettings settings{
      .nue_max_num_vls = 8,
      .torus = std::make_shared<TorusConfig>(*infer_torus(make_graph(blueprint_of(shape))))};
  for (const char* engine : {"torus-2QoS", "dfsssp", "lash", "nue"}) {
    SCOPED_TRACE(engine);
    const Installed site(fabric_of(shape, {.arbitration_low = 32}), shares_of({{Sl{8}, 70}}),
                         engine, settings);
    ASSERT_TRUE(site.plan.proof->holds());
    EXPECT_THAT(report_of(site).shortfalls, IsEmpty());
    std::set<Sl> used;
    for (unsigned to = 1; to < 25; to += 3) {
      const auto flows = site.with_path_sls(
          {flow_of(site.fabric, 24 - to / 2, to, 8), flow_of(site.fabric, 24 - to / 2, to, 0)});
      if (flows[0].source == flows[0].destination) continue;
      used.insert({flows[0].sl, flows[1].sl});
      for (const PortIndex exit : exits_of(site.fabric, flows[0]))
        EXPECT_NEAR(percent_of(squeeze(site.fabric, exit, flows, 1000), 0), 70, 2);
    }
    EXPECT_GT(used.size(), 2U) << "the engine does use more than one layer";

    const auto hosts = sim::host_ports(site.fabric);
    auto all = sim::flows_between(hosts, hosts);
    for (const sim::Flow& flow : sim::flows_between(hosts, hosts, {.sl = Sl{8}}))
      all.push_back(flow);
    EXPECT_THAT(sim::run_packet_model(site.fabric, site.with_path_sls(all),
                                      {.time = Microseconds(100), .buffer_bytes = 4160})
                    .deadlock,
                IsEmpty());
  }
}

TEST(Shares, AnEngineThatLacksVlsBecauseOfThemSaysSo) {
  const QosSettings qos = shares_of({{Sl{1}, 20}, {Sl{2}, 20}, {Sl{3}, 20}, {Sl{4}, 20}});
  EXPECT_THAT([&] { Installed(fabric_of("ring:7,hosts=1"), qos, "dfsssp"); },
              ::testing::ThrowsMessage<std::invalid_argument>(
                  HasSubstr("qos_shares divides them among 5 SLs")));
}

VlArbTable random_table(sim::Chance& chance) {
  VlArbTable table{};
  for (VlArbEntry& entry : std::span(table).first(chance.below(13)))
    entry = {static_cast<Vl>(chance.below(8)), static_cast<std::uint8_t>(chance.below(256))};
  return table;
}

TEST(RawTables, TheShareThatWeftShowsIsWhatBothModelsMeasure) {
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    sim::Chance chance(seed);
    const QosKeys keys{chance.pick<std::uint8_t>({0, 0, 1, 2, 3, 8, 40, 255}), random_table(chance),
                       random_table(chance)};
    const sim::Hardware hardware{.arbitration_high = chance.pick<std::uint8_t>({8, 64}),
                                 .arbitration_low = chance.pick<std::uint8_t>({8, 64}),
                                 .mtu = static_cast<Mtu>(1 + chance.below(5))};
    const Installed site(fabric_of("mesh:2x1,hosts=1", hardware),
                         {.enabled = true, .common = keys});
    std::vector<sim::Flow> flows(8);
    for (unsigned sl = 0; sl < 8; ++sl) flows[sl] = flow_of(site.fabric, 0, 1, sl);
    const Arbitration& tables = *site.plan.qos->arbitration(site.planned_port(flows[0].source));
    const auto packets = squeeze(site.fabric, flows[0].source, flows, 20'000);
    const auto rates = sim::run_flow_model(site.fabric, flows);
    if (total_gigabits(packets.flows) == 0) continue;
    for (std::uint8_t vl = 0; vl < 8; ++vl) {
      const double shown = 100 * vl_share(tables, Vl{vl}, hardware.mtu).share;
      ASSERT_NEAR(percent_of(packets, vl), shown, 2) << "seed " << seed << ", VL" << +vl;
      ASSERT_NEAR(percent_of(rates, vl), percent_of(packets, vl), 2) << seed << ", VL" << +vl;
    }
  }
}

}  // namespace
}  // namespace weft::testing
