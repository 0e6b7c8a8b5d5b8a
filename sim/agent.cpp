#include "sim/agent.hpp"

#include "sim/attributes.hpp"

namespace weft::sim {
namespace {

/// The details of trap 256.
struct BadMKeyDetails {
  Big<std::uint16_t> reserved;
  Big<Lid> source;
  Big<std::uint16_t> reserved_word;
  Method method;
  std::uint8_t reserved_byte;
  Big<std::uint16_t> attribute;
  Big<std::uint32_t> modifier;
  Big<std::uint64_t> m_key;
};

std::uint16_t access_description(const AttributeAccess& access) {
  if (access.is_set) return mad_status::unsupported_attribute;
  const std::string& text = access.device.description;
  access.data = {};
  std::copy_n(text.begin(), std::min(text.size(), access.data.size()), access.data.begin());
  return mad_status::ok;
}

std::uint16_t access_node_info(const AttributeAccess& access) {
  if (access.is_set) return mad_status::unsupported_attribute;
  if (access.modifier != 0) return mad_status::invalid_value;
  NodeInfo info = access.device.info;
  info.port_guid = access.fabric.port(access.fabric.end_port_of(access.arrival)).guid;
  info.local_port = access.fabric.port(access.arrival).number;
  access.data = to_smp_data(info);
  return mad_status::ok;
}

bool apply_switch_info(SwitchInfo& info, const SwitchInfo& wanted) {
  if (raw(wanted.linear_top.value()) >= info.linear_capacity) return false;
  // 0xBFFF, just below the first multicast LID, says that no entry is in use.
  const unsigned multicast_top = raw(wanted.multicast_top.value());
  const unsigned none = raw(last_unicast_lid);
  if (multicast_top != 0 &&
      (multicast_top < none || multicast_top > none + info.multicast_capacity))
    return false;
  info.linear_top = wanted.linear_top;
  info.multicast_top = wanted.multicast_top;
  info.default_port = wanted.default_port;
  info.default_multicast_primary_port = wanted.default_multicast_primary_port;
  info.default_multicast_other_port = wanted.default_multicast_other_port;
  info.lifetime = wanted.lifetime;
  if (wanted.port_state_change != 0) info.port_state_change = 0;
  return true;
}

std::uint16_t access_switch_info(const AttributeAccess& access) {
  if (!access.device.is_switch()) return mad_status::unsupported_attribute;
  SwitchInfo& info = access.device.switch_info;
  const bool accepted =
      access.modifier == 0 &&
      (!access.is_set || apply_switch_info(info, decode<SwitchInfo>(access.data)));
  access.data = to_smp_data(info);
  return accepted ? mad_status::ok : mad_status::invalid_value;
}

std::uint16_t access_led(const AttributeAccess& access) {
  constexpr std::uint8_t on = 0x80;
  if (access.is_set) access.device.led = (access.data[0] & on) != 0;
  access.data = {access.device.led ? on : std::uint8_t{0}};
  return mad_status::ok;
}

std::uint16_t access_attribute(SmpAttribute attribute, const AttributeAccess& access) {
  switch (attribute) {
    case SmpAttribute::node_description: return access_description(access);
    case SmpAttribute::node_info: return access_node_info(access);
    case SmpAttribute::switch_info: return access_switch_info(access);
    case SmpAttribute::guid_info: return access_guids(access);
    case SmpAttribute::port_info: return access_port_info(access);
    case SmpAttribute::pkey_table: return access_pkeys(access);
    case SmpAttribute::sl2vl_table: return access_sl2vl(access);
    case SmpAttribute::vl_arbitration: return access_arbitration(access);
    case SmpAttribute::linear_forwarding: return access_linear_forwarding(access);
    case SmpAttribute::multicast_forwarding: return access_multicast_forwarding(access);
    case SmpAttribute::led_info: return access_led(access);
    case SmpAttribute::mellanox_port_info: return access_mellanox_port_info(access);
    default: return mad_status::unsupported_attribute;
  }
}

bool changes_link_settings(const AttributeAccess& access) {
  const PortIndex port = access.numbered_port(access.modifier & ~extended_speeds_modifier);
  const auto settings = [](const PortInfo& info) {
    return std::tuple(+info.hoq_life, +info.vl_stall_count, +info.vl_high_limit,
                      +info.local_phy_errors, +info.overrun_errors);
  };
  return port != no_port &&
         settings(decode<PortInfo>(access.data)) != settings(access.fabric.port(port).info);
}

bool refuses_set(SmpAttribute attribute, const AttributeAccess& access) {
  const Quirks& quirks = access.device.quirks;
  switch (attribute) {
    case SmpAttribute::sl2vl_table:
      return quirks.refuses(Refusable::sl2vl) ||
             (quirks.refuses(Refusable::wildcard_sl2vl) &&
              (access.modifier & (sl2vl_all_inputs | sl2vl_all_outputs)) != 0);
    case SmpAttribute::vl_arbitration: return quirks.refuses(Refusable::arbitration);
    case SmpAttribute::pkey_table: return quirks.refuses(Refusable::pkeys);
    case SmpAttribute::guid_info: return quirks.refuses(Refusable::guids);
    case SmpAttribute::multicast_forwarding: return quirks.refuses(Refusable::multicast);
    case SmpAttribute::port_info:
      return quirks.refuses(Refusable::link_settings) && changes_link_settings(access);
    default: return false;
  }
}

/// The answer to a refused Set shows what the device still holds.
std::uint16_t serve_attribute(SmpAttribute attribute, AttributeAccess access) {
  if (!access.is_set || !refuses_set(attribute, access)) return access_attribute(attribute, access);
  access.is_set = false;
  access_attribute(attribute, access);
  return mad_status::invalid_value;
}

/// With any protection, a reader who lacks the key is not shown it.
void hide_m_key(SmpPacket& response) {
  auto info = decode<PortInfo>(response.data);
  if (info.m_key_protection == 0 || info.m_key == response.m_key) return;
  info.m_key = 0;
  encode(info, response.data);
}

/// An adapter's ports have keys of their own, and PortInfo can name another than the receiving one.
PortIndex guarded_port(const Fabric& fabric, PortIndex arrival, const MadHeader& header) {
  const Device& device = fabric.device_of(arrival);
  const std::uint32_t number = header.modifier & ~extended_speeds_modifier;
  const bool names_port = header.attribute == raw(SmpAttribute::port_info) && number != 0 &&
                          number <= device.info.port_count;
  return fabric.end_port_of(names_port ? device.port(number) : arrival);
}

}  // namespace

bool passes_m_key_check(Fabric& fabric, PortIndex arrival, const SmpPacket& packet, Lid source,
                        Instant now) {
  const PortIndex guarded = guarded_port(fabric, arrival, packet.header);
  DevicePort& port = fabric.port(guarded);
  if (port.lease_ends && now >= *port.lease_ends) {
    port.info.m_key_protection = 0;
    port.lease_ends.reset();
  }
  if (port.info.m_key == 0 || port.info.m_key == packet.m_key) {
    port.lease_ends.reset();
    return true;
  }
  if (packet.header.method == Method::get && port.info.m_key_protection < 2) return true;
  if (port.info.m_key_violations != 0xffff) ++port.info.m_key_violations;
  if (!port.lease_ends && port.info.m_key_lease_period != 0)
    port.lease_ends = now + std::chrono::seconds(port.info.m_key_lease_period);
  fabric.raise(guarded, TrapNumber::bad_m_key,
               BadMKeyDetails{.source = source,
                              .method = packet.header.method,
                              .attribute = packet.header.attribute,
                              .modifier = packet.header.modifier,
                              .m_key = packet.m_key});
  return false;
}

bool answer_smp(Fabric& fabric, PortIndex arrival, SmpPacket& packet, Lid source, Instant now) {
  Device& device = fabric.device_of(arrival);
  MadHeader& header = packet.header;
  if (device.silent || !device.powered) return false;
  if (!passes_m_key_check(fabric, arrival, packet, source, now)) return false;

  const SmpAttribute attribute{header.attribute.value()};
  std::uint16_t status = mad_status::unsupported_method;
  if (header.base_version != 1 || header.class_version != 1) {
    status = mad_status::bad_version;
  } else if (header.method == Method::get || header.method == Method::set) {
    status = serve_attribute(attribute, {fabric, device, arrival, header.method == Method::set,
                                         header.modifier, packet.data});
  }
  if (attribute == SmpAttribute::port_info && header.method == Method::get) hide_m_key(packet);
  header.method = Method::get_response;
  const bool directed = header.management_class == ManagementClass::directed_route;
  header.status = directed ? status | mad_status::returning : status;
  return true;
}

}  // namespace weft::sim
