#include "sim/checker.hpp"

#include <gmock/gmock.h>

#include "sim/chance.hpp"
#include "sim/forwarding.hpp"
#include "sim/hardware_profile.hpp"
#include "tests/support/programming.hpp"
#include "tests/support/shapes.hpp"

namespace weft::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

sim::Fabric running(const std::string& shape) {
  sim::Fabric fabric(blueprint_of(shape));
  bring_up(fabric);
  return fabric;
}

PortIndex facing(const sim::Fabric& fabric, std::string_view host) {
  return fabric.port(fabric.port_named(host, 1)).peer;
}

/// The port of one host's switch that leads to another host's switch.
PortIndex link_between(const sim::Fabric& fabric, unsigned a, unsigned b) {
  const NodeIndex far = fabric.port(facing(fabric, fmt::format("host-{}", b))).node;
  const auto ports = fabric.device_of(facing(fabric, fmt::format("host-{}", a))).external_ports();
  return *std::ranges::find(
      ports, far, [&](PortIndex port) { return fabric.port(fabric.port(port).peer).node; });
}

void send_by(sim::Fabric& fabric, PortIndex exit, std::string_view host) {
  const Lid lid = fabric.port(fabric.port_named(host, 1)).info.lid;
  fabric.device_of(exit).linear.open(raw(lid), 1)[0] = fabric.port(exit).number;
}

void add_to_tree(sim::Fabric& fabric, PortIndex port) {
  fabric.device_of(port).multicast.open(0, 1)[0] |= 1U << fabric.port(port).number;
}

void map_to(sim::Fabric& fabric, PortIndex output, Vl vl) {
  for (Sl2VlMap& map : fabric.port(output).sl2vl.open(0, 8)) map.set(Sl{0}, vl);
}

TEST(Checker, PassesSoundTablesAndCountsThePairs) {
  const auto report = sim::check(running("mesh:3x1,hosts=2"));
  EXPECT_TRUE(report.ok()) << report.to_string();
  EXPECT_EQ(report.pairs, 6U * 5 + 2 * 6 * 3);
}

TEST(Checker, NamesWhereAndWhyAPacketStops) {
  const std::pair<std::function<void(sim::Fabric&)>, const char*> faults[] = {
      {[](auto& f) { f.device_of(facing(f, "host-1")).linear.clear(); }, "no route"},
      {[](auto& f) { f.retrain(link_between(f, 1, 2)); }, "not Active"},
      {[](auto& f) { map_to(f, link_between(f, 1, 2), drop_vl); }, "no operational VL"},
      {[](auto& f) { send_by(f, facing(f, "host-1"), "host-2"); }, "ends up at \"host-1\""},
      {[](auto& f) { send_by(f, link_between(f, 1, 0), "host-2"); }, "circles"},
      {[](auto& f) { f.port(f.port_named("host-2", 1)).info.lid = no_lid; }, "has no LID"}};
  for (const auto& [damage, cause] : faults) {
    sim::Fabric fabric = running("mesh:3x1,hosts=1");
    damage(fabric);
    EXPECT_THAT(sim::check(fabric).to_string(), HasSubstr(cause));
  }
}

TEST(Checker, FindsTheCreditLoopOfARingWithItsVls) {
  sim::Fabric fabric = running("ring:5,hosts=1");
  EXPECT_THAT(sim::check(fabric).credit_loop, SizeIs(5));
  // Routes that cross between the last switch and the first get SL 1, and so a lane of their own.
  sim::CheckOptions dateline;
  dateline.reach = sim::Traffic::between_hosts;
  dateline.path_sls = [&](PortIndex source, Lid destination) {
    return std::abs(raw(fabric.port(source).info.lid.value()) - raw(destination)) > 2 ? 2 : 1;
  };
  EXPECT_EQ(sim::check(fabric, dateline).to_string(), "");
}

TEST(Checker, CountsWhatPacketsSentOneByOneShow) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    sim::Fabric fabric = running(fmt::format("random:8,degree=3,hosts=3,seed={}", seed));
    sim::Chance chance(seed);
    for (unsigned i = 0; i < 8; ++i) {
      const PortIndex port = chance.pick(fabric.port_indices());
      sim::Device& device = fabric.device_of(port);
      if (device.is_switch()) device.linear.open(1 + chance.below(32), 1)[0] = chance.below(8);
      if (i % 2 == 0) fabric.port(port).sl2vl.open(chance.below(2), 1)[0].set(Sl{0}, drop_vl);
    }
    std::uint64_t lost = 0;
    for (const PortIndex from : fabric.port_indices()) {
      for (const PortIndex to : fabric.port_indices()) {
        if (!fabric.is_end_port(from) || !fabric.is_end_port(to) || from == to) continue;
        if (!fabric.port(from).link_is_up() || !fabric.port(to).link_is_up()) continue;
        lost += sim::follow_lid(fabric, from, fabric.port(to).info.lid, {{Sl{0}, PKey{0xffff}}})
                    ? 0
                    : 1;
      }
    }
    EXPECT_EQ(sim::check(fabric, {.reach = sim::Traffic::all}).unreachable_pairs, lost) << seed;
  }
}

TEST(Checker, JudgesMulticastTrees) {
  sim::Fabric fabric = running("ring:3,hosts=1");
  add_to_tree(fabric, facing(fabric, "host-0"));
  add_to_tree(fabric, facing(fabric, "host-1"));
  add_to_tree(fabric, link_between(fabric, 0, 1));
  EXPECT_THAT(sim::check(fabric).to_string(), HasSubstr("does not lead from"));
  add_to_tree(fabric, link_between(fabric, 1, 0));
  const auto report = sim::check(fabric, {.multicast_sl = Sl{0}});
  EXPECT_THAT(report.unsound, IsEmpty());
  EXPECT_THAT(report.receivers.at(first_multicast_lid), SizeIs(2));
  add_to_tree(fabric, link_between(fabric, 1, 2));
  add_to_tree(fabric, link_between(fabric, 2, 0));
  EXPECT_THAT(sim::check(fabric).to_string(), HasSubstr("has a cycle"));
  fabric.pull(link_between(fabric, 2, 0));
  EXPECT_THAT(sim::check(fabric).unsound.at(0), HasSubstr("not Active"));
}

TEST(HardwareProfile, LaterLinesWinAndALinkTrainsToWhatBothEndsHave) {
  Blueprint blueprint = blueprint_of("ring:3,hosts=2");
  Diagnostics diagnostics;
  const SourceText profile("p",
                           "\xef\xbb\xbf# ours\r\nweft-hardware 1\r\nall speed=ndr Mtu = 4096\r\n"
                           "switches\twildcard_sl2vl=TRUE # new\r\n\"host-[12]\" width=2x "
                           "speed=HDR data_vls=2 router=true");
  const auto hardware = sim::apply_hardware_profile(profile, blueprint, diagnostics);
  ASSERT_TRUE(hardware) << diagnostics.to_string();
  const sim::Fabric fabric(blueprint, *hardware);
  const PortInfo& link = fabric.port(facing(fabric, "host-1")).info;
  EXPECT_EQ(link.width_active, link_width::x2);
  EXPECT_EQ(link.extended_speed_active, extended_speed::hdr);
  EXPECT_EQ(link.mtu_capacity, Mtu::bytes_4096);
  EXPECT_TRUE(fabric.device_of(facing(fabric, "host-1")).hardware.wildcard_sl2vl);
  EXPECT_EQ(fabric.device(fabric.node_named("host-2")).info.type, NodeType::router);
  EXPECT_EQ(fabric.device(fabric.node_named("host-3")).hardware.data_vls, 8);
}

TEST(HardwareProfile, ABadOneGetsFileLineAndCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "p: it is empty"},
      {"weft-hardware 2\n", "p:1:1: a hardware profile begins"},
      {"weft-hardware 1\nall data_vls=3\n", "p:2:14: data_vls cannot be \"3\""},
      {"weft-hardware 1\nall arbitration_low=65\n", "give 0 to 64"},
      {"weft-hardware 1\nall vls=2\n", "p:2:5: there is no key"},
      {"weft-hardware 1\nall mtu\n", "key=value"},
      {"weft-hardware 1\n\"spine mtu=256\n", "not closed"},
      {"weft-hardware 1\n\"spine*\" mtu=256\n", "selects no node"}};
  for (const auto& [text, message] : cases) {
    Blueprint blueprint = blueprint_of("ring:3");
    Diagnostics diagnostics;
    EXPECT_FALSE(sim::apply_hardware_profile({"p", text}, blueprint, diagnostics));
    EXPECT_THAT(diagnostics.to_string(), HasSubstr(message));
  }
}

TEST(HardwareProfile, AMixHasEveryWidthAndSpeedAndAllItsLinksTrain) {
  Blueprint blueprint = blueprint_of("ft2:12");
  const auto hardware = sim::mix_hardware(blueprint, 1);
  const sim::Fabric fabric(blueprint, hardware);
  std::set<unsigned> widths;
  std::set<std::pair<unsigned, unsigned>> speeds;
  for (const sim::DevicePort& port : fabric.ports()) {
    if (port.peer == no_port) continue;
    ASSERT_TRUE(port.link_is_up());
    widths.insert(port.info.width_active);
    speeds.emplace(+port.info.speed_active, +port.info.extended_speed_active);
  }
  EXPECT_THAT(widths, SizeIs(5));
  EXPECT_THAT(speeds, SizeIs(7));
}

}  // namespace
}  // namespace weft::testing
