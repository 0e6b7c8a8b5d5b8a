#include <gmock/gmock.h>

#include "core/stages/routing/torus/inference.hpp"
#include "sim/chance.hpp"
#include "tests/support/subnets.hpp"
#include "tests/unit/traffic/scenes.hpp"

namespace weft::testing {
namespace {

using sim::Counter;
using sim::DropCause;
using ::testing::IsEmpty;
using ::testing::SizeIs;

/// Two leaves with two hosts each, joined through one link to a third switch.
class SmallFabric : public ::testing::Test {
 protected:
  sim::TrafficReport run(const std::vector<sim::Flow>& flows, unsigned microseconds = 500) {
    auto report = sim::run_packet_model(fabric, flows, {.time = Microseconds(microseconds)});
    sim::count_traffic(fabric, report);
    return report;
  }
  sim::Flow flow(unsigned from, unsigned to, unsigned sl = 0) {
    return flow_of(fabric, from, to, sl);
  }
  std::uint64_t count(PortIndex port, Counter counter) {
    return fabric.port(port).counters.read(counter);
  }

  sim::Fabric fabric = Installed(fabric_of("mesh:3x1,hosts=2"), {.enabled = true}).fabric;
};

TEST_F(SmallFabric, ALoneFlowFillsItsLinksAndIsCountedAtEachPort) {
  const auto report = run({flow(0, 4)});
  EXPECT_NEAR(report.flows[0].gigabits, full_rate, 0.1);
  // Four links cut through: 100 ns each, and the packet's own 166 ns once.
  EXPECT_NEAR(report.flows[0].longest_latency.count(), 566, 1);
  const std::uint64_t sent = count(host_port(fabric, 0), Counter::transmit_packets);
  EXPECT_NEAR(sent, 500'000 / 165.92, 1);
  EXPECT_EQ(count(port_facing(fabric, 0), Counter::receive_data), sent * 2072 / 4);
  EXPECT_NEAR(count(host_port(fabric, 4), Counter::unicast_receive_packets), sent, 3);
  EXPECT_EQ(count(host_port(fabric, 0), Counter::transmit_wait), 0U);
  EXPECT_THAT(report.drops, IsEmpty());
}

TEST_F(SmallFabric, CreditsSlowASourceToTheSlowestLinkWithoutLoss) {
  for (const PortIndex end : {host_port(fabric, 4), port_facing(fabric, 4)})
    fabric.port(end).info.width_active = link_width::x1;
  const auto report = run({flow(0, 4)});
  EXPECT_NEAR(report.flows[0].gigabits, full_rate / 4, 0.1);
  EXPECT_THAT(report.drops, IsEmpty());
  EXPECT_NEAR(4 * count(host_port(fabric, 0), Counter::transmit_wait), 500'000 * 0.75, 12'000);
}

TEST_F(SmallFabric, CongestionSpreadsToFlowsOfTheSameVlOnly) {
  // Host 4 is flooded from three sides; the flow to host 5 only passes the same links.
  const auto passer_by = [&](unsigned sl) {
    return run({flow(1, 5, sl), flow(0, 4, 1), flow(5, 4, 1), flow(2, 4, 1)}).flows[0].gigabits;
  };
  EXPECT_LT(passer_by(1), 0.2 * full_rate);
  EXPECT_NEAR(passer_by(2), full_rate / 2, 1);
}

TEST_F(SmallFabric, APacedFlowGetsItsRateAndSmallPacketsPayForTheirHeaders) {
  sim::Flow paced = flow(0, 4);
  paced.rate = 10;
  EXPECT_NEAR(run({paced}).flows[0].gigabits, 10, 0.1);
  sim::Flow small = flow(0, 4);
  small.payload = 64;
  EXPECT_NEAR(run({small}, 50).flows[0].gigabits, 100.0 * 64 / 90, 0.2);
}

TEST_F(SmallFabric, EachWayToLoseAPacketIsNamedAndCounted) {
  const sim::Fabric sound = fabric;
  const PortIndex in = port_facing(fabric, 0);
  const PortIndex out = port_facing(fabric, 1);
  const auto route = [&](PortNumber exit) {
    const Lid lid = fabric.port(host_port(fabric, 1)).info.lid;
    fabric.device_of(in).linear.open(raw(lid), 1)[0] = exit;
  };
  const auto expect = [&](DropCause cause, PortIndex port, Counter counter, sim::Flow lost) {
    const auto report = run({lost}, 20);
    const sim::Drop drop{cause, port};
    ASSERT_THAT(report.drops, SizeIs(1)) << to_string(cause);
    EXPECT_EQ(report.drops.begin()->first, drop) << to_string(cause);
    EXPECT_EQ(report.flows[0].delivered, 0U);
    EXPECT_GT(report.flows[0].dropped, 100U);
    EXPECT_EQ(count(port, counter), report.flows[0].dropped) << to_string(cause);
    EXPECT_EQ(sim::run_flow_model(fabric, {&lost, 1}).drops.count(drop), 1U);
    fabric = sound;
  };
  route(no_route);
  expect(DropCause::no_route, in, Counter::dlid_mapping_errors, flow(0, 1));
  route(fabric.port(in).number);
  expect(DropCause::forwarding_loop, in, Counter::relay_errors, flow(0, 1));
  fabric.pull(out);
  expect(DropCause::link_not_active, out, Counter::inactive_discards, flow(0, 1));
  fabric.port(out).sl2vl.open(fabric.port(in).number, 1)[0].set(Sl{3}, drop_vl);
  expect(DropCause::no_vl, in, Counter::vl_mapping_errors, flow(0, 1, 3));

  sim::Flow odd = flow(0, 1);
  odd.payload = 2048;
  fabric.port(out).info.neighbor_mtu = Mtu::bytes_1024;
  expect(DropCause::too_long, out, Counter::mtu_discards, odd);
  odd.pkey = PKey{0x10};
  fabric.port(in).info.enforce_inbound = 1;
  expect(DropCause::partition_inbound, in, Counter::receive_constraint_errors, odd);
  fabric.port(out).info.enforce_outbound = 1;
  expect(DropCause::partition_outbound, out, Counter::transmit_constraint_errors, odd);
  const auto report = run({odd}, 20);
  EXPECT_EQ(fabric.port(odd.destination).info.p_key_violations, report.flows[0].dropped);
  EXPECT_EQ(report.flows[0].delivered, 0U);
}

TEST_F(SmallFabric, BitErrorsAreCountedWhereTheyHappenAndAsRemoteAfterIt) {
  fabric.port(port_facing(fabric, 0)).cable.bit_error_rate = 1e-5;
  const auto report = run({flow(0, 1)}, 2000);
  const auto [gigabits, delivered, dropped, mean, longest] = report.flows[0];
  EXPECT_NEAR(100.0 * dropped / (dropped + delivered), 15.3, 1) << "1 - (1 - 1e-5) ^ 16592";
  EXPECT_NEAR(count(port_facing(fabric, 0), Counter::receive_errors), dropped, 2);
  EXPECT_NEAR(count(host_port(fabric, 1), Counter::remote_physical_errors), dropped, 2);
  EXPECT_EQ(count(host_port(fabric, 1), Counter::receive_errors), 0U);
}

TEST_F(SmallFabric, TheLeafsLifetimeAndStallCountFreeOtherFlowsFromAStalledHost) {
  fabric.device_of(host_port(fabric, 4)).stalled = true;
  const PortIndex leaf = port_facing(fabric, 4);
  const auto bystander = [&](std::uint8_t hoq_life, std::uint8_t stall_count) {
    fabric.port(leaf).info.hoq_life = hoq_life;
    fabric.port(leaf).info.vl_stall_count = stall_count;
    const auto report = run({flow(1, 5), flow(0, 4)}, 6000);
    EXPECT_THAT(report.deadlock, IsEmpty()) << "a stalled host is no cycle";
    EXPECT_EQ(report.flows[0].dropped + report.flows[1].delivered, 0U);
    return report.flows[0].gigabits / (full_rate / 2);
  };
  EXPECT_EQ(bystander(31, 7), 0);
  EXPECT_EQ(count(leaf, Counter::discards), 0U);
  // A VL waits for the stall count's lifetimes, and then discards for eight.
  EXPECT_NEAR(bystander(3, 7), 8.0 / 15, 0.05);
  EXPECT_NEAR(bystander(3, 1), 8.0 / 9, 0.05);
  EXPECT_LT(bystander(3, 0), 0.02) << "one packet for each lifetime frees next to nothing";
  EXPECT_GT(count(leaf, Counter::hoq_lifetime_discards), 1000U);
}

TEST_F(SmallFabric, TheSwitchLifetimeDiscardsWhatHasWaitedTooLong) {
  fabric.device_of(host_port(fabric, 1)).stalled = true;
  fabric.device_of(port_facing(fabric, 1)).switch_info.lifetime = 2;
  const auto report = run({flow(0, 1)});
  EXPECT_GT(report.flows[0].dropped, 100U);
  EXPECT_EQ(count(port_facing(fabric, 1), Counter::switch_lifetime_discards),
            report.flows[0].dropped);
}

std::vector<sim::Flow> shift_on(const Installed& site, unsigned distance) {
  return site.with_path_sls(sim::shifted_flows(sim::host_ports(site.fabric), distance));
}

TEST(Deadlock, ARingRoutedByMinhopLocksUpUnderLoad) {
  Installed ring(fabric_of("ring:6,hosts=1"), {}, "minhop", {.allow_credit_loops = true});
  ASSERT_FALSE(ring.plan.proof->loop_free());
  const auto locked = sim::run_packet_model(ring.fabric, shift_on(ring, 2));
  EXPECT_THAT(locked.deadlock, SizeIs(6));
  EXPECT_EQ(total_gigabits(locked.flows), 0);
  EXPECT_THAT(sim::run_packet_model(ring.fabric, shift_on(ring, 1)).deadlock, IsEmpty());

  for (const PortIndex port : ring.fabric.port_indices()) ring.fabric.port(port).info.hoq_life = 4;
  const auto discarding = sim::run_packet_model(ring.fabric, shift_on(ring, 2));
  EXPECT_THAT(discarding.deadlock, SizeIs(6))
      << "lifetimes end it for a moment, and do not hide it";
  EXPECT_THAT(discarding.drops, SizeIs(::testing::Gt(0)));
}

/// Small buffers fill soonest, and so lock up soonest.
const sim::TrafficOptions under_pressure{.time = Microseconds(100), .buffer_bytes = 4160};

void expect_no_deadlock(const Installed& site, const std::vector<sim::Flow>& flows) {
  const auto report = sim::run_packet_model(site.fabric, flows, under_pressure);
  EXPECT_THAT(report.deadlock, IsEmpty());
  EXPECT_THAT(report.drops, IsEmpty());
  EXPECT_GT(total_gigabits(report.flows), full_rate);
}

TEST(Deadlock, NoRoutesThatPassTheProofLockUp) {
  unsigned proven = 0;
  unsigned locked = 0;
  for (const char* shape :
       {"ring:6,hosts=1", "ring:9,hosts=2", "torus:4x4,hosts=1",
        "random:12,degree=3,hosts=1,seed=1", "random:16,degree=3,hosts=1,seed=2",
        "dragonfly:3,hosts=1", "ft2:6,remove=0.2,seed=3"}) {
    for (const char* engine : {"auto", "minhop", "updn", "dor", "sssp", "dfsssp", "lash", "nue"}) {
      SCOPED_TRACE(fmt::format("{} on {}", engine, shape));
      std::optional<Installed> site;
      try {
        site.emplace(fabric_of(shape), QosSettings{.enabled = true}, engine,
                     RoutingSettings{.allow_credit_loops = true, .nue_max_num_vls = 4});
      } catch (const std::invalid_argument&) {
        continue;
      }
      const auto hosts = sim::host_ports(site->fabric);
      const auto all = site->with_path_sls(sim::flows_between(hosts, hosts));
      if (!site->plan.proof->holds()) {
        locked += !sim::run_packet_model(site->fabric, all, under_pressure).deadlock.empty();
        continue;
      }
      ++proven;
      expect_no_deadlock(*site, all);
      expect_no_deadlock(*site, shift_on(*site, hosts.size() / 3));
    }
  }
  EXPECT_GE(proven, 30U);
  EXPECT_GE(locked, 5U) << "the same load does lock up routes that fail the proof";
}

TEST(Deadlock, TheTorusCarriesBothLevelsAroundAFailedSwitch) {
  const std::string shape = "torus:5x5x3,hosts=1";
  const RoutingSettings settings{
      .torus = std::make_shared<TorusConfig>(*infer_torus(make_graph(blueprint_of(shape))))};
  sim::Fabric damaged = fabric_of(shape);
  damaged.power_off(damaged.port(port_facing(damaged, 37)).node);
  const Installed site(damaged, shares_of({{Sl{8}, 25}}), "torus-2QoS", settings);
  auto hosts = sim::host_ports(site.fabric);
  std::erase(hosts, host_port(damaged, 37));
  auto flows = site.with_path_sls(sim::flows_between(hosts, hosts));
  const std::size_t lower = flows.size();
  for (const sim::Flow& flow : site.with_path_sls(sim::flows_between(hosts, hosts, {.sl = Sl{8}})))
    flows.push_back(flow);

  const auto report =
      sim::run_packet_model(site.fabric, flows, {.time = Microseconds(300), .buffer_bytes = 4160});
  EXPECT_THAT(report.deadlock, IsEmpty());
  EXPECT_THAT(report.drops, IsEmpty());
  EXPECT_EQ(std::ranges::count(report.flows, 0U, &sim::FlowResult::delivered), 0);
  EXPECT_GT(total_gigabits(std::span(report.flows).subspan(lower)), 5 * full_rate);

  // The same routes do lock up without the SLs that mark the datelines.
  for (sim::Flow& flow : flows) flow.sl = Sl{0};
  const auto unmarked =
      sim::run_packet_model(site.fabric, flows, {.time = Microseconds(300), .buffer_bytes = 4160});
  EXPECT_THAT(unmarked.deadlock, SizeIs(::testing::Gt(2)));
}

}  // namespace
}  // namespace weft::testing
