#include <gmock/gmock.h>

#include "sim/checker.hpp"
#include "sim/hardware_profile.hpp"
#include "sim/simulator.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/programming.hpp"
#include "tests/support/shapes.hpp"

namespace weft::testing {
namespace {

using namespace std::chrono_literals;

sim::Fabric fabric_with(const std::string& rules) {
  Blueprint blueprint = blueprint_of("ring:3,hosts=2");
  Diagnostics diagnostics;
  const auto hardware =
      sim::apply_hardware_profile({"profile", "weft-hardware 1\n" + rules}, blueprint, diagnostics);
  return sim::Fabric(blueprint, hardware.value());
}

Smp set_of_port(const sim::Fabric& fabric, PortState state) {
  PortInfo info = fabric.port(fabric.seat()).info;
  info.state = state;
  info.physical_state = PhysicalState::no_change;
  return Smp::set(SmpAttribute::port_info, 1, info);
}

TEST(Quirks, ADeviceRefusesOnlyTheSetsThatItIsToldTo) {
  const DirectedRoute leaf = DirectedRoute().then(1);
  const sim::Fabric plain = fabric_with("");
  PortInfo link = plain.port(plain.port(plain.seat()).peer).info;
  link.state = PortState::no_change;
  link.physical_state = PhysicalState::no_change;
  link.hoq_life = 9;
  const std::map<std::string, Smp> sets{
      {"sl2vl", Smp::set(SmpAttribute::sl2vl_table, sl2vl_modifier(1, 2), Sl2VlMap{})},
      {"wildcard_sl2vl", Smp::set(SmpAttribute::sl2vl_table, sl2vl_all_inputs | 2, Sl2VlMap{})},
      {"arbitration", Smp::set(SmpAttribute::vl_arbitration,
                               vlarb_modifier(VlArbPriority::low, 0, 2), VlArbBlock{})},
      {"pkeys", Smp::set(SmpAttribute::pkey_table, pkey_modifier(0, 2), PKeyBlock{})},
      {"guids", Smp::set(SmpAttribute::guid_info, 1, GuidBlock{})},
      {"multicast", Smp::set(SmpAttribute::multicast_forwarding, 0, MftBlock{})},
      {"link_settings", Smp::set(SmpAttribute::port_info, 1, link)}};
  ASSERT_EQ(sets.size(), split(sim::refusable_names).size());
  for (const auto& [refused, unused] : sets) {
    sim::Fabric fabric = fabric_with("switches wildcard_sl2vl=true refuses=" + refused);
    for (const auto& [name, set] : sets) {
      const bool refuses = name == refused || (name == "wildcard_sl2vl" && refused == "sl2vl");
      EXPECT_EQ(exchange(fabric, leaf, set).ok(), !refuses) << refused << ' ' << name;
    }
  }
}

TEST(Quirks, AnEchoShowsTheOldStateAndAGetTheNew) {
  sim::Fabric fabric = fabric_with("all echoes_old_state=true");
  const SmpResult echo = exchange(fabric, {}, set_of_port(fabric, PortState::armed));
  EXPECT_TRUE(echo.ok());
  EXPECT_EQ(echo.as<PortInfo>().state, PortState::init);
  EXPECT_EQ(exchange(fabric, {}, Smp::get(SmpAttribute::port_info, 1)).as<PortInfo>().state,
            PortState::armed);
}

TEST(Quirks, TwoSleepingEndsNeverLinkUp) {
  sim::Fabric fabric = fabric_with("all sleeps_when_down=true");
  fabric.retrain(fabric.seat());
  EXPECT_FALSE(fabric.port(fabric.seat()).link_is_up());
  fabric = fabric_with("adapters sleeps_when_down=true");
  fabric.retrain(fabric.seat());
  EXPECT_TRUE(fabric.port(fabric.seat()).link_is_up());
}

TEST(Quirks, LateAnswersWaitForNoOtherAndSetsAreRecorded) {
  sim::Fabric fabric = fabric_with("all answer_delay=700");
  sim::Timeline timeline;
  unsigned answers = 0;
  sim::Network network(fabric, timeline, {}, 1, [&](PortIndex, const MadPacket&) { ++answers; });
  EXPECT_TRUE(network.take_sets().empty());
  for (const PortState state : {PortState::armed, PortState::active}) {
    const SmpPacket packet = directed_packet(set_of_port(fabric, state), {}, raw(state));
    network.send(fabric.seat(), {{}, {bytes_of(packet).begin(), bytes_of(packet).end()}});
  }
  timeline.advance_to(timeline.now() + 699ms);
  EXPECT_EQ(answers, 0U);
  timeline.advance_to(timeline.now() + 1ms);
  EXPECT_EQ(answers, 2U);
  const auto sets = network.take_sets();
  ASSERT_EQ(sets.size(), 2U);
  EXPECT_EQ(sets[1].state, PortState::armed);
  EXPECT_EQ(sets[1].port, fabric.seat());
}

TEST(Quirks, FaultsEndWithReviveAndThoseOfTheHardwareStay) {
  sim::Simulator simulator(fabric_with("all refuses=guids"), {}, 1);
  const sim::Device& host = simulator.fabric().device(simulator.fabric().node_named("host-1"));
  for (const char* fault : {"refuse host-1 pkeys", "late host-1 5", "echo host-1"})
    simulator.apply(fault);
  EXPECT_TRUE(host.quirks.refuses(sim::Refusable::pkeys) && host.quirks.echoes_old_state);
  EXPECT_EQ(host.quirks.answer_delay, 5ms);
  simulator.apply("revive host-1");
  EXPECT_EQ(host.quirks, host.hardware.quirks);
  EXPECT_TRUE(host.quirks.refuses(sim::Refusable::guids));
}

TEST(Checker, SaTrafficTakesTheSlsThatPortsHold) {
  sim::Fabric fabric = fabric_with("");
  bring_up(fabric);
  EXPECT_TRUE(sim::check(fabric, {.sa_traffic = true}).ok());
  // The factory's maps give these SLs no operational VL.
  fabric.port(fabric.seat(2)).info.master_sm_sl = Sl{9};
  fabric.port(fabric.seat(2)).sl_from_sa = Sl{0};
  fabric.port(fabric.seat(3)).sl_from_sa = Sl{9};
  EXPECT_TRUE(sim::check(fabric).ok());
  EXPECT_EQ(sim::check(fabric, {.sa_traffic = true}).unreachable_pairs, 2U);
}

}  // namespace
}  // namespace weft::testing
