#include "sim/set_record.hpp"

namespace weft::sim {
namespace {

/// The number of the port that a modifier names on a switch.
unsigned number_in(SmpAttribute attribute, std::uint32_t modifier) {
  switch (attribute) {
    case SmpAttribute::port_info:
    case SmpAttribute::sl2vl_table:
    case SmpAttribute::vl_arbitration: return modifier & 0xff;
    case SmpAttribute::pkey_table: return modifier >> 16;
    default: return 0;
  }
}

SmpData without_m_key(PortInfo info) {
  info.m_key = 0;
  return to_smp_data(info);
}

}  // namespace

SetRecord SetRecord::of(const Fabric& fabric, PortIndex arrival, const SmpPacket& set) {
  const Device& device = fabric.device_of(arrival);
  SetRecord record{.port = fabric.end_port_of(arrival),
                   .attribute = SmpAttribute{set.header.attribute.value()},
                   .modifier = set.header.modifier,
                   .data = set.data};
  const unsigned number = number_in(record.attribute, record.modifier);
  if (number != 0 && number <= device.info.port_count &&
      (device.is_switch() || record.attribute == SmpAttribute::port_info))
    record.port = device.port(number);
  const PortInfo& held = fabric.port(record.port).info;
  record.state = held.state;
  if (record.attribute == SmpAttribute::switch_info)
    record.before = to_smp_data(device.switch_info);
  if (record.attribute == SmpAttribute::port_info) {
    record.before = without_m_key(held);
    record.data = without_m_key(decode<PortInfo>(set.data));
  }
  return record;
}

}  // namespace weft::sim
