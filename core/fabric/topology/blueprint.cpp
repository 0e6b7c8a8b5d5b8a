#include "core/fabric/topology/blueprint.hpp"

namespace weft {
namespace {

constexpr std::uint16_t xdr_capabilities = capability2::extended_speeds2 | capability2::speed_xdr;

PortInfo typical_port(const Blueprint::Port& port) {
  PortInfo info{};
  info.lid = port.lid;
  info.lmc = port.lmc;
  info.capability_mask = capability::sl_mapping | capability::extended_speeds | capability::mask2 |
                         capability::client_reregistration;
  info.capability_mask2 = capability2::width_2x | capability2::speed_hdr | capability2::speed_ndr;
  if (port.speed == LaneSpeed::xdr)
    info.capability_mask2 = info.capability_mask2 | xdr_capabilities;
  info.state = PortState::init;
  info.physical_state = PhysicalState::link_up;
  info.vl_capacity = info.operational_vls = vl_code_of(8);
  info.arbitration_high_capacity = info.arbitration_low_capacity = 8;
  info.mtu_capacity = info.neighbor_mtu = Mtu::bytes_4096;
  info.guid_capacity = 32;
  set_link_rate(info, port.lanes, port.speed);
  return info;
}

void add_typical_node(Topology& topology, const Blueprint::Node& plan) {
  const NodeIndex index =
      topology.add_node({.base_version = 1,
                         .class_version = 1,
                         .type = plan.type,
                         .port_count = static_cast<PortNumber>(plan.ports.size() - 1),
                         .system_image_guid = plan.system_image_guid,
                         .node_guid = plan.guid,
                         .port_guid = plan.ports[0].guid,
                         .partition_capacity = 64,
                         .device_id = plan.device_id,
                         .vendor_id = plan.vendor_id});
  Node& node = topology.node(index);
  node.description = plan.description;
  if (node.is_switch()) {
    node.switch_info = {.linear_capacity = raw(first_multicast_lid),
                        .multicast_capacity = 1024,
                        .partition_enforcement_capacity = 32,
                        .enhanced_port0 = plan.enhanced_port0,
                        .can_enforce_outbound = 1,
                        .can_enforce_inbound = 1};
  }
  for (const PortIndex port_index : node.ports()) {
    Port& port = topology.port(port_index);
    const Blueprint::Port& planned = plan.ports[port.number];
    const bool cabled = planned.peer != no_node;
    if (!cabled && !node.is_switch()) continue;
    port.seen = true;
    port.info = typical_port(planned);
    if (!node.is_switch()) port.guid = planned.guid;
    if (port.number == 0) {
      port.info.state = PortState::active;
      if (std::ranges::count(plan.ports, LaneSpeed::xdr, &Blueprint::Port::speed) > 0)
        port.info.capability_mask2 = port.info.capability_mask2 | xdr_capabilities;
    } else if (!cabled) {
      port.info.state = PortState::down;
      port.info.physical_state = PhysicalState::polling;
    }
  }
}

std::uint8_t width_bit(unsigned lanes) {
  switch (lanes) {
    case 2: return link_width::x2;
    case 4: return link_width::x4;
    case 8: return link_width::x8;
    case 12: return link_width::x12;
    default: return link_width::x1;
  }
}

}  // namespace

void Blueprint::connect(NodeIndex a, PortNumber a_port, NodeIndex b, PortNumber b_port) {
  const auto plug = [this](NodeIndex node, PortNumber port, NodeIndex peer, PortNumber peer_port) {
    auto& ports = nodes[node].ports;
    if (ports.size() <= port) ports.resize(port + 1);
    ports[port].peer = peer;
    ports[port].peer_port = peer_port;
  };
  plug(a, a_port, b, b_port);
  plug(b, b_port, a, a_port);
}

void Blueprint::disconnect(NodeIndex node, PortNumber port) {
  Port& near = nodes[node].ports[port];
  if (near.peer == no_node) return;
  nodes[near.peer].ports[near.peer_port].peer = no_node;
  near.peer = no_node;
}

Topology survey(const Blueprint& blueprint) {
  Topology all;
  for (const Blueprint::Node& plan : blueprint.nodes) add_typical_node(all, plan);
  for (const PortIndex index : all.port_indices()) {
    const Port& port = all.port(index);
    const Blueprint::Port& planned = blueprint.nodes[port.node].ports[port.number];
    if (planned.peer != no_node) all.connect(index, all.node(planned.peer).port(planned.peer_port));
  }
  const auto first_ports = all.node(0).ports();
  const auto seat =
      std::ranges::find_if(first_ports, [&](PortIndex port) { return all.is_end_port(port); });
  return all.reachable_from(seat == first_ports.end() ? first_ports.back() : *seat);
}

Blueprint to_blueprint(const Topology& topology) {
  const auto nodes = topology.node_indices();
  const NodeIndex own = topology.port(topology.sm_port()).node;
  const auto place_of = [&](NodeIndex node) -> NodeIndex {
    return node == own ? 0 : std::ranges::lower_bound(nodes, node) - nodes.begin() + (node < own);
  };
  Blueprint blueprint;
  blueprint.nodes.resize(nodes.size());
  for (const NodeIndex index : topology.node_indices()) {
    const Node& node = topology.node(index);
    const char letter = node.is_switch() ? 'S' : node.info.type == NodeType::router ? 'R' : 'H';
    Blueprint::Node& plan = blueprint.nodes[place_of(index)];
    plan = {.type = node.info.type,
            .name = fmt::format("{}-{:016x}", letter, raw(node.guid())),
            .description = node.label(),
            .guid = node.guid(),
            .system_image_guid = node.info.system_image_guid,
            .vendor_id = node.info.vendor_id,
            .device_id = node.info.device_id,
            .enhanced_port0 = node.switch_info.enhanced_port0 != 0};
    plan.ports.resize(node.info.port_count + 1);
    for (const PortIndex at : node.ports()) {
      const Port& port = topology.port(at);
      Blueprint::Port& planned = plan.ports[port.number];
      if (topology.is_end_port(at))
        planned = {.guid = port.guid, .lid = port.info.lid, .lmc = port.info.lmc};
      if (port.peer == no_port) continue;
      const LinkSpeed speed = active_speed(topology, at);
      planned.peer = place_of(topology.port(port.peer).node);
      planned.peer_port = topology.port(port.peer).number;
      planned.lanes = speed.lanes;
      planned.speed = speed.speed;
    }
  }
  return blueprint;
}

void set_link_rate(PortInfo& info, unsigned lanes, LaneSpeed speed) {
  info.width_active = width_bit(lanes);
  info.width_supported = info.width_enabled = info.width_active | link_width::x1;
  info.speed_active = 1U << raw(std::min(speed, LaneSpeed::qdr));
  info.speed_supported = info.speed_enabled = 2 * info.speed_active - 1;
  const unsigned extended =
      speed < LaneSpeed::fdr ? 0
                             : 1U << (raw(std::min(speed, LaneSpeed::ndr)) - raw(LaneSpeed::fdr));
  info.extended_speed_active = extended;
  info.extended_speed_supported = info.extended_speed_enabled =
      extended == 0 ? 0 : 2 * extended - 1;
  const std::uint8_t extended2 = speed == LaneSpeed::xdr ? extended_speed2::xdr : 0;
  info.extended_speed2_active = extended2;
  info.extended_speed2_supported = extended2;
  info.extended_speed2_enabled = extended2;
}

}  // namespace weft
