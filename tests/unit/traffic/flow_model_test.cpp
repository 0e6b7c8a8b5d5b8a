#include <gmock/gmock.h>

#include "sim/chance.hpp"
#include "sim/traffic/flow_paths.hpp"
#include "tests/unit/traffic/scenes.hpp"

namespace weft::testing {
namespace {

TEST(FlowModel, WhatOneFlowCannotUseGoesToTheOthers) {
  const Installed site(fabric_of("mesh:2x1,hosts=4"), shares_of({{Sl{1}, 75}}));
  std::vector flows{flow_of(site.fabric, 0, 4, 1), flow_of(site.fabric, 1, 5, 1),
                    flow_of(site.fabric, 2, 6, 0), flow_of(site.fabric, 3, 7, 0)};
  const auto expect = [&](const std::array<double, 4>& percents) {
    for (const auto model : {sim::run_flow_model, sim::run_packet_model}) {
      const auto report = model(site.fabric, flows, {});
      for (std::size_t at = 0; at < flows.size(); ++at)
        EXPECT_NEAR(100 * report.flows[at].gigabits / full_rate, percents[at], 1) << at;
    }
  };
  expect({37.5, 37.5, 12.5, 12.5});
  flows[0].rate = 0.1 * full_rate;
  expect({10, 65, 12.5, 12.5});
  flows[1].rate = 0.2 * full_rate;
  expect({10, 20, 35, 35});
}

TEST(FlowModel, NoLinkIsOverfullAndEachFlowIsHeldBackByAFullOne) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Installed site(fabric_of(fmt::format("random:12,degree=3,hosts=3,seed={}", seed)),
                         shares_of({{Sl{1}, 60}, {Sl{2}, 30}}, SlPercent{Sl{3}, 50}), "updn");
    sim::Chance chance(seed);
    std::vector<sim::Flow> flows;
    for (std::uint8_t sl = 0; sl < 4; ++sl) {
      for (const sim::Flow& flow :
           sim::paired_flows(sim::host_ports(site.fabric), chance.below(1000), {.sl = Sl{sl}}))
        flows.push_back(flow);
    }
    const auto report = sim::run_flow_model(site.fabric, flows, {.time = std::chrono::seconds(1)});
    const sim::FlowPaths paths(site.fabric, flows);
    for (std::size_t flow = 0; flow < flows.size(); ++flow) {
      double fullest = 0;
      for (std::uint32_t hop = paths[flow].first; hop < paths[flow].end; ++hop)
        fullest = std::max(fullest, report.ports[paths.hop(hop).port].sent_bytes * 8e-9);
      ASSERT_NEAR(fullest, 100, 0.1) << "seed " << seed << ", flow " << flow;
    }
  }
}

TEST(FlowModel, AgreesWithThePacketModelOnAFatTree) {
  const Installed site(fabric_of("ft2:8"), {});
  const auto hosts = sim::host_ports(site.fabric);
  const auto ratio = [&](const std::vector<sim::Flow>& flows) {
    return total_gigabits(
               sim::run_packet_model(site.fabric, flows, {.time = Microseconds(200)}).flows) /
           total_gigabits(sim::run_flow_model(site.fabric, flows).flows);
  };
  EXPECT_NEAR(ratio(sim::shifted_flows(hosts, 1)), 1, 0.01);
  EXPECT_NEAR(ratio(sim::shifted_flows(hosts, 13)), 1, 0.01);
  EXPECT_NEAR(ratio(sim::flows_between(hosts, {hosts.data(), 1})), 1, 0.01);
  EXPECT_NEAR(ratio(sim::flows_between(hosts, hosts)), 1, 0.05);
  for (std::uint64_t seed = 0; seed < 8; ++seed)
    EXPECT_NEAR(ratio(sim::paired_flows(hosts, seed)), 1, 0.05) << seed;
}

TEST(FlowModel, PromisesTooMuchWhereCongestionSpreads) {
  const Installed site(fabric_of("mesh:2x1,hosts=2"), {});
  // The flow to the slow host 2 fills the buffer that the flow to host 1 needs too.
  const std::vector flows{flow_of(site.fabric, 0, 1), flow_of(site.fabric, 0, 2),
                          flow_of(site.fabric, 3, 2), flow_of(site.fabric, 3, 2)};
  sim::Fabric fabric = site.fabric;
  for (const PortIndex end : {host_port(fabric, 2), port_facing(fabric, 2)})
    fabric.port(end).info.width_active = link_width::x1;
  EXPECT_GT(sim::run_flow_model(fabric, flows).flows[0].gigabits, 0.9 * full_rate);
  EXPECT_LT(sim::run_packet_model(fabric, flows).flows[0].gigabits, 0.15 * full_rate);
}

}  // namespace
}  // namespace weft::testing
