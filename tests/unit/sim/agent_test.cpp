#include "sim/agent.hpp"

#include <gmock/gmock.h>

#include "sim/forwarding.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/shapes.hpp"

namespace weft::testing {
namespace {

using enum SmpAttribute;

/// host-0, a switch, host-1 on its port 2, and two more switches on its ports 3 and 4.
class Agents : public ::testing::Test {
 protected:
  void rebuild(const sim::Hardware& hardware) {
    fabric = sim::Fabric(blueprint, std::vector(blueprint.nodes.size(), hardware));
  }
  SmpResult get(const DirectedRoute& route, SmpAttribute attribute, std::uint32_t modifier = 0) {
    return exchange(fabric, route, Smp::get(attribute, modifier), options);
  }
  template <class T>
  SmpResult set(const DirectedRoute& route, SmpAttribute attribute, std::uint32_t modifier,
                const T& value) {
    return exchange(fabric, route, Smp::set(attribute, modifier, value), options);
  }
  SmpResult change_port(const DirectedRoute& route, PortNumber number,
                        const std::function<void(PortInfo&)>& change) {
    auto info = get(route, port_info, number).as<PortInfo>();
    info.state = PortState::no_change;
    info.physical_state = PhysicalState::no_change;
    change(info);
    return set(route, port_info, number, info);
  }
  std::uint16_t set_state(PortState state) {
    return change_port(leaf, 2, [state](PortInfo& info) { info.state = state; }).status;
  }
  PortIndex leaf_port(PortNumber number) const {
    return fabric.device_of(fabric.port(fabric.seat()).peer).port(number);
  }

  Blueprint blueprint = blueprint_of("ring:3,hosts=2");
  sim::Fabric fabric{blueprint};
  JobOptions options;
  const DirectedRoute self;
  const DirectedRoute leaf = self.then(1);
  const DirectedRoute host = leaf.then(2);
};

TEST_F(Agents, DirectedRoutesFollowCables) {
  const auto info = get(host, node_info).as<NodeInfo>();
  EXPECT_EQ(info.node_guid.value(), blueprint.nodes[fabric.node_named("host-1")].guid);
  EXPECT_EQ(get(leaf, node_info).as<NodeInfo>().local_port, 1);
  for (const auto& route : {host.then(1), leaf.then(0), leaf.then(9), self.then(2)})
    EXPECT_EQ(get(route, node_info).outcome, SmpOutcome::timed_out) << route.to_string();
  fabric.pull(leaf_port(2));
  EXPECT_EQ(get(host, node_info).outcome, SmpOutcome::timed_out);
  EXPECT_EQ(survey(fabric).nodes().size(), blueprint.nodes.size() - 1);
}

TEST_F(Agents, APortGoesThroughInitArmedAndActiveInOrder) {
  EXPECT_EQ(set_state(PortState::active), mad_status::invalid_value);
  EXPECT_EQ(set_state(PortState::init), mad_status::invalid_value);
  EXPECT_EQ(set_state(PortState::armed), mad_status::ok);
  EXPECT_EQ(set_state(PortState::armed), mad_status::invalid_value);
  EXPECT_EQ(set_state(PortState::active), mad_status::ok);
  EXPECT_EQ(set_state(PortState::down), mad_status::ok);
  EXPECT_EQ(fabric.port(leaf_port(2)).info.state, PortState::init);
}

TEST_F(Agents, KeepWhatIbsimDrops) {
  ASSERT_TRUE(change_port(leaf, 2, [](PortInfo& info) {
                info.vl_stall_count = 5;
                info.vl_high_limit = 9;
                info.neighbor_mtu = Mtu::bytes_1024;
                info.enforce_inbound = 1;
                info.overrun_errors = 3;
              }).ok());
  const auto info = get(leaf, port_info, 2).as<PortInfo>();
  EXPECT_EQ(info.vl_stall_count, 5);
  EXPECT_EQ(info.vl_high_limit, 9);
  EXPECT_EQ(info.neighbor_mtu, Mtu::bytes_1024);
  EXPECT_EQ(info.enforce_inbound, 1);
  EXPECT_EQ(info.overrun_errors, 3);
}

TEST_F(Agents, ARefusedPortInfoChangesNothing) {
  const std::function<void(PortInfo&)> faults[] = {
      [](PortInfo& info) { info.neighbor_mtu = Mtu::bytes_4096; },
      [](PortInfo& info) { info.operational_vls = 5; },
      [](PortInfo& info) { info.lid = first_multicast_lid; },
      [](PortInfo& info) { info.width_enabled = link_width::x12; },
      [](PortInfo& info) { info.physical_state = PhysicalState::link_up; }};
  const auto before = get(host, port_info).smp.data;
  for (const auto& fault : faults) {
    const auto result = change_port(host, 0, [&](PortInfo& info) {
      info.master_sm_sl = Sl{3};
      fault(info);
    });
    EXPECT_EQ(result.status, mad_status::invalid_value);
    EXPECT_EQ(get(host, port_info).smp.data, before);
  }
}

TEST_F(Agents, RefuseBlocksPastACapacityAndUnknownModifiers) {
  rebuild({.arbitration_low = 40, .pkeys = 32, .linear_capacity = 128, .multicast_capacity = 32});
  const std::tuple<SmpAttribute, std::uint32_t, std::uint32_t> last_and_beyond[] = {
      {linear_forwarding, 1, 2},
      {multicast_forwarding, mft_modifier(0, 0), mft_modifier(1, 0)},
      {multicast_forwarding, mft_modifier(0, 0), mft_modifier(0, 1)},
      {pkey_table, pkey_modifier(0, 0), pkey_modifier(1, 0)},
      {pkey_table, pkey_modifier(1, 4), pkey_modifier(1, 5)},
      {guid_info, 3, 4},
      {port_info, 4, 5},
      {sl2vl_table, sl2vl_modifier(4, 4), sl2vl_modifier(5, 4)},
      {vl_arbitration, vlarb_modifier(VlArbPriority::low, 1, 1),
       vlarb_modifier(VlArbPriority::high, 1, 1)}};
  for (const auto& [attribute, last, beyond] : last_and_beyond) {
    EXPECT_TRUE(get(leaf, attribute, last).ok()) << to_string(attribute);
    EXPECT_EQ(get(leaf, attribute, beyond).status, mad_status::invalid_value);
  }
  EXPECT_EQ(get(host, switch_info).status, mad_status::unsupported_attribute);
  EXPECT_EQ(set(host, node_info, 0, NodeInfo{}).status, mad_status::unsupported_attribute);
}

TEST_F(Agents, AnArbitrationTableKeepsItsCapacityInTwoBlocks) {
  rebuild({.arbitration_low = 40});
  VlArbBlock block;
  block.fill({Vl{2}, 77});
  const auto kept = set(leaf, vl_arbitration, vlarb_modifier(VlArbPriority::low, 1, 2), block);
  EXPECT_EQ(kept.as<VlArbBlock>()[7].weight, 77);
  EXPECT_EQ(kept.as<VlArbBlock>()[8].weight, 0);
  const auto table = fabric.arbitration(leaf_port(2), VlArbPriority::low);
  EXPECT_EQ(table[1], (VlArbEntry{Vl{1}, 4}));
  EXPECT_EQ(table[39].weight, 77);
  rebuild({.data_vls = 1});
  EXPECT_FALSE(set(leaf, vl_arbitration, vlarb_modifier(VlArbPriority::low, 0, 2), block).ok());
}

TEST_F(Agents, WildcardSl2VlNeedsTheCapabilityAndADownPortLosesItsTables) {
  const Sl2VlMap map{{0x11, 0x22}};
  const std::uint32_t wildcard = sl2vl_all_inputs | sl2vl_all_outputs;
  EXPECT_EQ(set(leaf, sl2vl_table, wildcard, map).status, mad_status::invalid_value);
  rebuild({.wildcard_sl2vl = true});
  ASSERT_TRUE(set(leaf, sl2vl_table, wildcard, map).ok());
  EXPECT_EQ(fabric.sl2vl(leaf_port(2), 4), map);
  fabric.retrain(leaf_port(2));
  EXPECT_NE(fabric.sl2vl(leaf_port(2), 4), map);
  EXPECT_EQ(fabric.sl2vl(leaf_port(3), 0), map);
}

TEST_F(Agents, AnMKeyProtectsByLevelUntilItsLeaseEnds) {
  const auto protect = [&](unsigned level) {
    options.m_key = 42;
    ASSERT_TRUE(change_port(host, 0, [&](PortInfo& info) {
                  info.m_key = 42;
                  info.m_key_protection = level;
                  info.m_key_lease_period = 5;
                }).ok());
    options.m_key = 0;
  };
  protect(0);
  EXPECT_EQ(get(host, port_info).as<PortInfo>().m_key, 42U);
  EXPECT_EQ(change_port(host, 0, [](PortInfo&) {}).outcome, SmpOutcome::timed_out);
  protect(1);
  EXPECT_EQ(get(host, port_info).as<PortInfo>().m_key, 0U);
  protect(2);
  EXPECT_EQ(get(host, port_info).outcome, SmpOutcome::timed_out);

  const PortIndex port = fabric.port_named("host-1", 1);
  EXPECT_EQ(fabric.port(port).info.m_key_violations, 2);
  SmpPacket late = directed_packet(Smp::get(port_info), host, 1);
  ASSERT_TRUE(sim::answer_smp(fabric, port, late, {}, Instant(std::chrono::seconds(5))));
  EXPECT_EQ(decode<PortInfo>(late.data).m_key, 42U);
}

TEST_F(Agents, ExtendedSpeedsMayShowOnlyOnRequest) {
  rebuild({.hides_extended_speeds = true});
  EXPECT_EQ(get(host, port_info).as<PortInfo>().extended_speed_active, 0);
  EXPECT_EQ(get(host, port_info, extended_speeds_modifier).as<PortInfo>().extended_speed_active,
            extended_speed::edr);
}

TEST_F(Agents, ALinkRetrainsToWhatBothEndsEnable) {
  change_port(leaf, 2, [](PortInfo& info) {
    info.width_enabled = link_width::x1;
    info.extended_speed_enabled = extended_speed::fdr;
    info.physical_state = PhysicalState::disabled;
  });
  EXPECT_EQ(get(host, node_info).outcome, SmpOutcome::timed_out);
  change_port(leaf, 2, [](PortInfo& info) { info.physical_state = PhysicalState::polling; });
  const auto info = get(host, port_info).as<PortInfo>();
  EXPECT_EQ(info.width_active, link_width::x1);
  EXPECT_EQ(info.extended_speed_active, extended_speed::fdr);
}

TEST_F(Agents, LidRoutesFollowTablesWhichARebootLoses) {
  change_port(self, 0, [](PortInfo& info) { info.lid = Lid{1}; });
  change_port(leaf, 0, [](PortInfo& info) { info.lid = Lid{2}; });
  change_port(host, 0, [](PortInfo& info) { info.lid = Lid{3}; });
  ASSERT_TRUE(set(leaf, linear_forwarding, 0, LftBlock{no_route, 1, 0, 2}).ok());
  EXPECT_FALSE(sim::follow_lid(fabric, fabric.seat(), Lid{3})) << "above LinearFDBTop";
  ASSERT_TRUE(set(leaf, switch_info, 0, SwitchInfo{.linear_top = Lid{3}}).ok());
  EXPECT_EQ(sim::follow_lid(fabric, fabric.seat(), Lid{3})->port, fabric.port_named("host-1", 1));
  EXPECT_FALSE(sim::follow_lid(fabric, fabric.seat(), Lid{3}, {{Sl{0}, PKey{0xffff}}}))
      << "data needs Active links";

  SmpPacket mixed = directed_packet(Smp::get(node_info), self.then(3), 1);
  mixed.directed_source = Lid{1};
  const auto there = sim::follow_directed_route(fabric, fabric.seat(), mixed, Lid{2});
  ASSERT_TRUE(there && sim::answer_smp(fabric, there->port, mixed));
  EXPECT_EQ(there->port, fabric.port(leaf_port(3)).peer);
  EXPECT_EQ(sim::follow_directed_route(fabric, there->port, mixed)->port, fabric.seat());

  const NodeIndex node = fabric.port(leaf_port(0)).node;
  fabric.power_off(node);
  fabric.power_on(node);
  EXPECT_FALSE(sim::follow_lid(fabric, fabric.seat(), Lid{3}));
  EXPECT_EQ(get(leaf, port_info).as<PortInfo>().lid.value(), no_lid);
  EXPECT_EQ(get(leaf, switch_info).as<SwitchInfo>().port_state_change, 1);
}

}  // namespace
}  // namespace weft::testing
