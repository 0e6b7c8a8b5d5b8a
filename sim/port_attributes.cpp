#include "sim/attributes.hpp"
#include "sim/factory.hpp"

namespace weft::sim {
namespace {

/// In the enabled fields: all that the port supports, and no extended speed at all.
constexpr std::uint8_t all_widths = 255;
constexpr std::uint8_t all_speeds = 15;
constexpr std::uint8_t all_extended_speeds = 31;
constexpr std::uint8_t no_extended_speeds = 30;

/// The value of an enabled field after a Set; none if it names what the port does not support.
std::optional<std::uint8_t> enable(std::uint8_t wanted, std::uint8_t present,
                                   std::uint8_t supported, std::uint8_t all) {
  if (wanted == 0) return present;
  if (wanted == all) return supported;
  if ((wanted & ~supported) != 0) return std::nullopt;
  return wanted;
}

bool may_change_state(const PortInfo& present, const PortInfo& wanted) {
  // A change of the physical state takes the link down, so it cannot go with Armed or Active.
  if (wanted.physical_state > PhysicalState::disabled) return false;
  if (wanted.physical_state != PhysicalState::no_change && wanted.state > PortState::down)
    return false;
  switch (wanted.state) {
    case PortState::no_change:
    case PortState::down: return true;
    case PortState::armed: return present.state == PortState::init;
    case PortState::active: return present.state == PortState::armed;
    default: return false;
  }
}

bool set_end_port_fields(PortInfo& info, const PortInfo& wanted) {
  if (wanted.lid > last_unicast_lid || wanted.master_sm_lid > last_unicast_lid) return false;
  info.m_key = wanted.m_key;
  info.m_key_lease_period = wanted.m_key_lease_period;
  info.m_key_protection = wanted.m_key_protection;
  info.gid_prefix = wanted.gid_prefix;
  info.lid = wanted.lid;
  info.master_sm_lid = wanted.master_sm_lid;
  info.master_sm_sl = wanted.master_sm_sl;
  info.subnet_timeout = wanted.subnet_timeout;
  info.init_type_reply = wanted.init_type_reply;
  info.multicast_pkey_trap_suppression = wanted.multicast_pkey_trap_suppression;
  // The counters can only be cleared.
  if (wanted.m_key_violations == 0) info.m_key_violations = 0;
  if (wanted.p_key_violations == 0) info.p_key_violations = 0;
  if (wanted.q_key_violations == 0) info.q_key_violations = 0;
  return true;
}

bool set_link_fields(PortInfo& info, const PortInfo& wanted, bool knows_extended_speeds) {
  const auto width =
      enable(wanted.width_enabled, info.width_enabled, info.width_supported, all_widths);
  const auto speed =
      enable(wanted.speed_enabled, info.speed_enabled, info.speed_supported, all_speeds);
  std::optional<std::uint8_t> extended = +info.extended_speed_enabled;
  if (knows_extended_speeds) {
    extended = wanted.extended_speed_enabled == no_extended_speeds
                   ? 0
                   : enable(wanted.extended_speed_enabled, info.extended_speed_enabled,
                            info.extended_speed_supported, all_extended_speeds);
  }
  if (!width || !speed || !extended || !may_change_state(info, wanted)) return false;
  if (wanted.neighbor_mtu < Mtu::bytes_256 || wanted.neighbor_mtu > info.mtu_capacity) return false;
  if (wanted.operational_vls > info.vl_capacity || wanted.link_down_default_state > 2) return false;

  info.width_enabled = *width;
  info.speed_enabled = *speed;
  info.extended_speed_enabled = *extended;
  info.neighbor_mtu = wanted.neighbor_mtu;
  if (wanted.operational_vls != 0) info.operational_vls = wanted.operational_vls;
  if (wanted.link_down_default_state != 0)
    info.link_down_default_state = wanted.link_down_default_state;
  if (wanted.state > PortState::down) info.state = wanted.state;
  info.vl_high_limit = wanted.vl_high_limit;
  info.local_phy_errors = wanted.local_phy_errors;
  info.overrun_errors = wanted.overrun_errors;
  return true;
}

/// Only ports that forward have queues to time out and partitions to enforce.
void set_forwarding_fields(PortInfo& info, const PortInfo& wanted, const Device& device) {
  info.hoq_life = wanted.hoq_life;
  info.vl_stall_count = wanted.vl_stall_count;
  const bool enforces = device.hardware.enforcement_pkeys > 0;
  info.enforce_inbound = enforces ? wanted.enforce_inbound : 0;
  info.enforce_outbound = enforces ? wanted.enforce_outbound : 0;
  info.filter_raw_inbound = wanted.filter_raw_inbound;
  info.filter_raw_outbound = wanted.filter_raw_outbound;
}

void restart_link(Fabric& fabric, PortIndex index, PhysicalState wanted) {
  DevicePort& port = fabric.port(index);
  if (port.number == 0) {
    port.info.state = PortState::init;
    return;
  }
  if (wanted != PhysicalState::no_change) {
    port.info.physical_state = wanted == PhysicalState::disabled ? wanted : PhysicalState::polling;
  }
  fabric.retrain(index);
}

bool set_port_info(const AttributeAccess& access, PortIndex index, bool knows_extended_speeds) {
  const auto wanted = decode<PortInfo>(access.data);
  DevicePort& port = access.fabric.port(index);
  const bool end_port = access.fabric.is_end_port(index);
  const bool has_link = !access.is_base_port0(index);
  PortInfo info = port.info;
  if (end_port && !set_end_port_fields(info, wanted)) return false;
  if (has_link && !set_link_fields(info, wanted, knows_extended_speeds)) return false;
  if (end_port && has_link) info.lmc = wanted.lmc;
  if (!end_port || access.device.info.type == NodeType::router)
    set_forwarding_fields(info, wanted, access.device);
  port.info = info;
  if (end_port && wanted.client_reregister != 0) ++port.reregistrations;
  if (has_link &&
      (wanted.state == PortState::down || wanted.physical_state != PhysicalState::no_change))
    restart_link(access.fabric, index, wanted.physical_state);
  return true;
}

/// The start of the attribute in which Mellanox devices show FDR10, as bit 0 of each field.
struct MellanoxPortInfo {
  Big<std::uint32_t> state_change_enable;
  Big<std::uint32_t> speed_supported;
  Big<std::uint32_t> speed_enabled;
  Big<std::uint32_t> speed_active;
};

}  // namespace

std::uint16_t access_port_info(const AttributeAccess& access) {
  const PortIndex index = access.numbered_port(access.modifier & ~extended_speeds_modifier);
  if (index == no_port) return mad_status::invalid_value;
  const bool shows_extended_speeds = !access.device.hardware.hides_extended_speeds ||
                                     (access.modifier & extended_speeds_modifier) != 0;
  const bool reregister = access.is_set && decode<PortInfo>(access.data).client_reregister != 0;
  const PortState old_state = access.fabric.port(index).info.state;
  const bool accepted = !access.is_set || set_port_info(access, index, shows_extended_speeds);

  PortInfo info = access.fabric.port(index).info;
  info.local_port = access.fabric.port(access.arrival).number;
  if (access.device.quirks.echoes_old_state) info.state = old_state;
  info.client_reregister = accepted && reregister;
  if (!shows_extended_speeds)
    info.extended_speed_active = info.extended_speed_supported = info.extended_speed_enabled = 0;
  encode(info, access.data);
  return accepted ? mad_status::ok : mad_status::invalid_value;
}

std::uint16_t access_mellanox_port_info(const AttributeAccess& access) {
  if (access.device.info.vendor_id != mellanox_vendor_id) return mad_status::unsupported_attribute;
  const PortIndex index = access.numbered_port(access.modifier);
  if (index == no_port) return mad_status::invalid_value;
  DevicePort& port = access.fabric.port(index);
  const bool supported = port.speed >= LaneSpeed::fdr10;
  if (access.is_set)
    port.fdr10_enabled =
        supported && (decode<MellanoxPortInfo>(access.data).speed_enabled & 1) != 0;
  access.data = to_smp_data(MellanoxPortInfo{.speed_supported = supported,
                                             .speed_enabled = port.fdr10_enabled,
                                             .speed_active = port.fdr10_active});
  return mad_status::ok;
}

}  // namespace weft::sim
