#include "sim/factory.hpp"

namespace weft::sim {
namespace {

/// About a second, which paces a port's traps until the SM sets its own value.
constexpr std::uint8_t factory_subnet_timeout = 18;

std::uint8_t supported_widths(const DevicePort& port) {
  std::uint8_t widths = link_width::x1;
  if (port.lanes == 2 || (port.lanes > 2 && port.speed >= LaneSpeed::hdr)) widths |= link_width::x2;
  if (port.lanes >= 4) widths |= link_width::x4;
  if (port.lanes >= 8) widths |= link_width::x8;
  if (port.lanes >= 12) widths |= link_width::x12;
  return widths;
}

/// An end port states the capabilities of all the ports that it speaks for.
void state_capabilities(PortInfo& info, const Device& device, std::span<const DevicePort> ports) {
  std::uint32_t mask = capability::trap | capability::system_image_guid |
                       capability::capability_mask_notice | capability::other_local_changes_notice;
  std::uint16_t mask2 = 0;
  if (device.hardware.sl_mapping) mask |= capability::sl_mapping;
  mask |= device.is_switch() ? capability::multicast_top : capability::client_reregistration;
  for (const DevicePort& port : ports) {
    if (port.speed >= LaneSpeed::fdr) mask |= capability::extended_speeds;
    if (port.speed >= LaneSpeed::hdr) mask2 |= capability2::speed_hdr;
    if (port.speed >= LaneSpeed::ndr) mask2 |= capability2::speed_ndr;
    if (port.speed >= LaneSpeed::xdr)
      mask2 |= capability2::extended_speeds2 | capability2::speed_xdr;
    if ((supported_widths(port) & link_width::x2) != 0) mask2 |= capability2::width_2x;
  }
  info.capability_mask = mask2 == 0 ? mask : mask | capability::mask2;
  info.capability_mask2 = mask2;
}

}  // namespace

PortInfo factory_port_info(const Device& device, std::span<const DevicePort> ports,
                           PortNumber number) {
  const Hardware& hardware = device.hardware;
  const DevicePort& port = ports[number];
  PortInfo info{};
  set_link_rate(info, port.lanes, port.speed);
  info.width_supported = info.width_enabled = supported_widths(port);
  info.state = PortState::down;
  info.physical_state = PhysicalState::polling;
  info.link_down_default_state =
      raw(hardware.sleeps_when_down ? PhysicalState::sleep : PhysicalState::polling);
  info.vl_capacity = vl_code_of(hardware.data_vls);
  info.operational_vls = vl_code_of(std::min(hardware.data_vls, hardware.initial_vls));
  info.arbitration_high_capacity = hardware.arbitration_high;
  info.arbitration_low_capacity = hardware.arbitration_low;
  info.mtu_capacity = info.neighbor_mtu = hardware.mtu;
  if (device.is_switch() && number != 0) return info;

  state_capabilities(info, device, device.is_switch() ? ports : ports.subspan(number, 1));
  info.gid_prefix = default_subnet_prefix;
  info.guid_capacity = hardware.guids;
  info.subnet_timeout = factory_subnet_timeout;
  info.response_time = 16;
  if (device.is_switch()) {
    // Port 0 leads to the switch's processor, and is as narrow and slow as ibsim's.
    set_link_rate(info, 4, LaneSpeed::sdr);
    info.mtu_capacity = info.neighbor_mtu = std::min(hardware.mtu, Mtu::bytes_1024);
    // Only an enhanced port 0 has a link state for the SM to take through Armed.
    info.state = device.switch_info.enhanced_port0 != 0 ? PortState::init : PortState::active;
    info.physical_state = PhysicalState::link_up;
  }
  return info;
}

SwitchInfo factory_switch_info(const Hardware& hardware, bool enhanced_port0) {
  const bool enforces = hardware.enforcement_pkeys > 0;
  return {.linear_capacity = hardware.linear_capacity,
          .multicast_capacity = hardware.multicast_capacity,
          .optimized_sl2vl = hardware.wildcard_sl2vl,
          .partition_enforcement_capacity = hardware.enforcement_pkeys,
          .enhanced_port0 = enhanced_port0,
          .can_filter_raw_outbound = 1,
          .can_filter_raw_inbound = 1,
          .can_enforce_outbound = enforces,
          .can_enforce_inbound = enforces};
}

Sl2VlMap factory_sl2vl(const Hardware& hardware) {
  if (!hardware.sl_mapping) return {};
  // What ibsim's ports hold, although SLs 8 to 14 then map past the eight VLs that there are.
  constexpr Sl2VlMap wide{{0x01, 0x23, 0x45, 0x67, 0x89, 0xab, 0xcd, 0xe7}};
  if (hardware.data_vls >= 8) return wide;
  Sl2VlMap folded{};
  for (std::uint8_t sl = 0; sl < sl_count; ++sl)
    folded.set(Sl{sl}, static_cast<Vl>(sl % hardware.data_vls));
  return folded;
}

VlArbEntry factory_arbitration(const Hardware& hardware, VlArbPriority priority, unsigned entry) {
  if (entry >= hardware.data_vls) return {};
  const bool served = (entry == 0) == (priority == VlArbPriority::high);
  return {static_cast<Vl>(entry), static_cast<std::uint8_t>(served ? 4 : 0)};
}

}  // namespace weft::sim
