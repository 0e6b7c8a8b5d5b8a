#include "core/links/port_plan.hpp"

#include "core/partitions/pkey_tables.hpp"

namespace weft {
namespace {

constexpr std::uint8_t disable_extended_speeds = 30;

/// An enabled-speeds or enabled-widths field under its `force_` key, in which 0 leaves it alone.
std::uint8_t forced(std::uint8_t held, std::uint8_t supported, std::uint8_t force) {
  return (force & supported) == 0 ? held : force & supported;
}

void plan_rates(PortInfo& info, const Topology& topology, const PortSettings& settings,
                PortIndex port) {
  info.width_enabled = forced(info.width_enabled, info.width_supported, settings.force_link_width);
  info.speed_enabled = forced(info.speed_enabled, info.speed_supported, settings.force_link_speed);
  if (!topology.has_capability(port, capability::extended_speeds)) return;
  info.extended_speed_enabled =
      settings.force_link_speed_ext == disable_extended_speeds
          ? 0
          : forced(info.extended_speed_enabled, info.extended_speed_supported,
                   settings.force_link_speed_ext);
}

void plan_queues(PortInfo& info, const Topology& topology, const PortSettings& settings,
                 PortIndex port) {
  const PortClass own = class_of(topology, port);
  if (own == PortClass::router) info.hoq_life = settings.leaf_head_of_queue_lifetime;
  if (own != PortClass::switch_external) return;
  const bool leaf = !topology.node_of(topology.port(port).peer).is_switch();
  info.hoq_life = leaf ? settings.leaf_head_of_queue_lifetime : settings.head_of_queue_lifetime;
  info.vl_stall_count = leaf ? settings.leaf_vl_stall_count : settings.vl_stall_count;
}

}  // namespace

bool has_link_layer(const Topology& topology, PortIndex port) {
  return topology.port(port).number != 0 || topology.node_of(port).switch_info.enhanced_port0 != 0;
}

void plan_addresses(PortInfo& info, const Subnet& subnet, const PortSettings& settings,
                    PortIndex port) {
  const Topology& topology = *subnet.topology;
  if (const LidRange lids = subnet.lids.of(port); lids.assigned()) {
    info.m_key = settings.m_key;
    info.m_key_lease_period = settings.m_key_lease_period;
    info.m_key_protection = settings.m_key_protection_level;
    info.gid_prefix = subnet.prefix;
    info.lid = lids.base;
    info.lmc = lids.lmc;
    info.master_sm_lid = subnet.sm_lid();
    info.master_sm_sl = Sl{settings.sm_sl};
    info.subnet_timeout = settings.subnet_timeout;
  }
  if (!subnet.parameters[port].usable || !has_link_layer(topology, port)) return;
  info.operational_vls = vl_code_of(subnet.parameters[port].data_vls);
  // Not with the link's other settings: ibsim ignores speeds in a Set that changes the state.
  if (topology.port(port).number != 0) plan_rates(info, topology, settings, port);
}

void plan_link(PortInfo& info, const SubnetView& view, const PortSettings& settings,
               PortIndex port) {
  const Topology& topology = view.topology();
  if (!has_link_layer(topology, port)) return;
  info.neighbor_mtu = view.subnet->parameters[port].mtu;
  if (view.qos->enabled()) {
    const Arbitration* arbitration = view.qos->arbitration(port);
    info.vl_high_limit = arbitration == nullptr ? 0 : arbitration->high_limit;
  }
  info.local_phy_errors = settings.local_phy_errors_threshold;
  info.overrun_errors = settings.overrun_errors_threshold;
  if (topology.port(port).number == 0) return;
  if (topology.node_of(port).is_switch()) {
    info.enforce_inbound = view.pkeys->enforces_inbound(port) ? 1 : 0;
    info.enforce_outbound = view.pkeys->enforces_outbound(port) ? 1 : 0;
  }
  plan_queues(info, topology, settings, port);
}

PortInfo as_set(PortInfo wanted, const PortInfo& held) {
  // In these fields 0 means no change, and the values that a Get returns need not be legal.
  wanted.state = PortState::no_change;
  wanted.physical_state = PhysicalState::no_change;
  wanted.link_down_default_state = 0;
  wanted.client_reregister = 0;
  if (wanted.width_enabled == held.width_enabled) wanted.width_enabled = 0;
  if (wanted.speed_enabled == held.speed_enabled) wanted.speed_enabled = 0;
  if (wanted.extended_speed_enabled == held.extended_speed_enabled) {
    wanted.extended_speed_enabled = 0;
  } else if (wanted.extended_speed_enabled == 0) {
    wanted.extended_speed_enabled = disable_extended_speeds;
  }
  return wanted;
}

}  // namespace weft
