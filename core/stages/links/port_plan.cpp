#include "core/stages/links/port_plan.hpp"

#include "core/fabric/scheduling/m_key.hpp"
#include "core/stages/partitions/pkey_tables.hpp"

namespace weft {
namespace {

constexpr std::uint8_t disable_extended_speeds = 30;
/// The codes that enable all that a port supports.
constexpr std::uint8_t all_widths = 255, all_speeds = 15, all_extended_speeds = 31;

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
    info.gid_prefix = subnet.prefix;
    info.lid = lids.base;
    info.lmc = lids.lmc;
    info.master_sm_lid = subnet.sm_lid();
    info.subnet_timeout = settings.subnet_timeout;
  }
  if (!subnet.parameters[port].usable || !has_link_layer(topology, port)) return;
  info.operational_vls = vl_code_of(subnet.parameters[port].data_vls);
  info.neighbor_mtu = subnet.parameters[port].mtu;
}

void plan_m_key(PortInfo& info, const Subnet& subnet, const PortSettings& settings,
                PortIndex port) {
  if (!subnet.lids.of(port).assigned()) return;
  const bool stays_readable = settings.new_ports_stay_readable && info.m_key_protection < 2;
  info.m_key = MKey::of(settings).for_port(subnet.topology->port(port).guid);
  info.m_key_lease_period = settings.m_key_lease_period;
  info.m_key_protection = stays_readable ? 1 : protection_level_of(settings);
}

void plan_link(PortInfo& info, const SubnetView& view, const PortSettings& settings,
               PortIndex port) {
  const Topology& topology = view.topology();
  if (class_of(topology, port) == PortClass::switch_external) {
    info.enforce_inbound = view.pkeys->enforces_inbound(port) ? 1 : 0;
    info.enforce_outbound = view.pkeys->enforces_outbound(port) ? 1 : 0;
  }
  if (!view.subnet->parameters[port].usable) return;
  if (view.subnet->lids.of(port).assigned()) {
    info.master_sm_sl =
        view.routes->hooks->path_sl(port, view.subnet->sm_lid(), Sl{settings.sm_sl});
  }
  if (!has_link_layer(topology, port)) return;
  if (view.qos->enabled()) {
    const Arbitration* arbitration = view.qos->arbitration(port);
    info.vl_high_limit = arbitration == nullptr ? 0 : arbitration->high_limit;
  }
  info.local_phy_errors = settings.local_phy_errors_threshold;
  info.overrun_errors = settings.overrun_errors_threshold;
  if (topology.port(port).number == 0) return;
  info.link_down_default_state = raw(PhysicalState::polling);
  plan_queues(info, topology, settings, port);
  plan_rates(info, topology, settings, port);
}

PortInfo with_tuning_of(PortInfo info, const PortInfo& source) {
  info.vl_high_limit = source.vl_high_limit;
  info.local_phy_errors = source.local_phy_errors;
  info.overrun_errors = source.overrun_errors;
  info.hoq_life = source.hoq_life;
  info.vl_stall_count = source.vl_stall_count;
  info.link_down_default_state = source.link_down_default_state;
  info.width_enabled = source.width_enabled;
  info.speed_enabled = source.speed_enabled;
  info.extended_speed_enabled = source.extended_speed_enabled;
  return info;
}

PortInfo as_set(PortInfo wanted, const PortInfo& held) {
  // A link whose two ends both sleep when it goes down never comes back.
  wanted.link_down_default_state = raw(PhysicalState::polling);
  // In these fields 0 means no change, and the values that a Get returns need not be legal.
  wanted.state = PortState::no_change;
  wanted.physical_state = PhysicalState::no_change;
  wanted.client_reregister = 0;
  if (wanted.width_enabled == held.width_enabled) wanted.width_enabled = 0;
  if (wanted.width_enabled == held.width_supported) wanted.width_enabled = all_widths;
  if (wanted.speed_enabled == held.speed_enabled) wanted.speed_enabled = 0;
  if (wanted.extended_speed_enabled == held.extended_speed_enabled) {
    wanted.extended_speed_enabled = 0;
  } else if (wanted.extended_speed_enabled == 0) {
    wanted.extended_speed_enabled = disable_extended_speeds;
  }
  return wanted;
}

PortInfo as_link_set(const PortInfo& wanted, const PortInfo& held) {
  PortInfo set = as_set(wanted, held);
  if (set.speed_enabled == held.speed_supported) set.speed_enabled = all_speeds;
  if (set.extended_speed_enabled != 0 &&
      set.extended_speed_enabled == held.extended_speed_supported)
    set.extended_speed_enabled = all_extended_speeds;
  return set;
}

PortInfo as_kept(PortInfo set, const PortInfo& held) {
  if (set.width_enabled == 0) set.width_enabled = held.width_enabled;
  if (set.width_enabled == all_widths) set.width_enabled = held.width_supported;
  if (set.speed_enabled == 0) set.speed_enabled = held.speed_enabled;
  if (set.speed_enabled == all_speeds) set.speed_enabled = held.speed_supported;
  if (set.extended_speed_enabled == 0) set.extended_speed_enabled = held.extended_speed_enabled;
  if (set.extended_speed_enabled == all_extended_speeds)
    set.extended_speed_enabled = held.extended_speed_supported;
  if (set.extended_speed_enabled == disable_extended_speeds) set.extended_speed_enabled = 0;
  return set;
}

}  // namespace weft
