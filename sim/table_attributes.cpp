#include "sim/attributes.hpp"
#include "sim/factory.hpp"

namespace weft::sim {
namespace {

/// Serves one block of a table with `capacity` entries. Entries past the capacity are not kept.
/// `factory(index)` is what an entry holds until it is written.
template <class Block, class Entry, class Factory>
std::uint16_t access_block(const AttributeAccess& access, GrowingTable<Entry>& table,
                           std::size_t number, std::size_t capacity, Factory factory) {
  auto block = decode<Block>(access.data);
  const std::size_t first = number * block.size();
  if (first >= capacity) return mad_status::invalid_value;
  const std::size_t count = std::min(block.size(), capacity - first);
  if (access.is_set) {
    const std::size_t known = table.written().size();
    const std::span<Entry> entries = table.open(0, first + count);
    for (std::size_t index = known; index < first; ++index) entries[index] = factory(index);
    std::copy_n(block.begin(), count, entries.begin() + first);
  } else {
    for (std::size_t i = 0; i < count; ++i) block[i] = table.at(first + i, factory(first + i));
  }
  std::fill(block.begin() + count, block.end(), Entry{});
  encode(block, access.data);
  return mad_status::ok;
}

/// The port numbers that a field of an SL2VL modifier stands for.
auto numbers_meant(bool all, unsigned number, unsigned first, unsigned last) {
  return all ? std::views::iota(first, last + 1) : std::views::iota(number, number + 1);
}

std::uint16_t access_switch_sl2vl(const AttributeAccess& access) {
  const Device& device = access.device;
  const unsigned last = device.info.port_count;
  const bool all_inputs = (access.modifier & sl2vl_all_inputs) != 0;
  const bool all_outputs = (access.modifier & sl2vl_all_outputs) != 0;
  const unsigned input = all_inputs ? 0 : access.modifier >> 8 & 0xff;
  const unsigned output = all_outputs ? last : access.modifier & 0xff;
  if (access.modifier >> 18 != 0 || input > last || output > last) return mad_status::invalid_value;
  if ((all_inputs || all_outputs) && !(access.is_set && device.hardware.wildcard_sl2vl))
    return mad_status::invalid_value;
  if (access.is_set) {
    const unsigned first_output = device.switch_info.enhanced_port0 != 0 ? 0 : 1;
    for (const unsigned out : numbers_meant(all_outputs, output, first_output, last)) {
      const auto maps = access.fabric.port(device.port(out))
                            .sl2vl.open(0, last + 1, factory_sl2vl(device.hardware));
      for (const unsigned in : numbers_meant(all_inputs, input, 0, last))
        maps[in] = decode<Sl2VlMap>(access.data);
    }
  }
  access.data = to_smp_data(access.fabric.sl2vl(device.port(output), input));
  return mad_status::ok;
}

}  // namespace

std::uint16_t access_guids(const AttributeAccess& access) {
  DevicePort& port = access.fabric.port(access.fabric.end_port_of(access.arrival));
  // The first entry is the port's own GUID, which no Set changes.
  if (access.modifier == 0) encode(Big<Guid>(port.guid), access.data);
  if (!port.guids.written().empty()) port.guids.open(0, 1)[0] = port.guid;
  return access_block<GuidBlock>(
      access, port.guids, access.modifier, access.device.hardware.guids,
      [&port](std::size_t index) { return index == 0 ? port.guid : Guid{}; });
}

std::uint16_t access_pkeys(const AttributeAccess& access) {
  const PortIndex index = access.table_port(access.modifier >> 16);
  if (index == no_port) return mad_status::invalid_value;
  return access_block<PKeyBlock>(access, access.fabric.port(index).pkeys, access.modifier & 0xffff,
                                 access.fabric.pkey_capacity(index), factory_pkey);
}

std::uint16_t access_sl2vl(const AttributeAccess& access) {
  if (!access.device.hardware.sl_mapping) return mad_status::unsupported_attribute;
  if (access.device.is_switch()) return access_switch_sl2vl(access);
  if (access.modifier >> 16 != 0) return mad_status::invalid_value;
  if (access.is_set)
    access.fabric.port(access.arrival).sl2vl.open(0, 1)[0] = decode<Sl2VlMap>(access.data);
  access.data = to_smp_data(access.fabric.sl2vl(access.arrival));
  return mad_status::ok;
}

std::uint16_t access_arbitration(const AttributeAccess& access) {
  const Hardware& hardware = access.device.hardware;
  // With one data VL there is nothing to arbitrate, whatever capacity PortInfo states.
  if (hardware.data_vls == 1) return mad_status::unsupported_attribute;
  const PortIndex index = access.table_port(access.modifier & 0xffff);
  const unsigned part = access.modifier >> 16;
  if (index == no_port || access.is_base_port0(index) || part < 1 || part > 4)
    return mad_status::invalid_value;
  const VlArbPriority priority = part <= 2 ? VlArbPriority::low : VlArbPriority::high;
  return access_block<VlArbBlock>(
      access, access.fabric.port(index).arbitration[raw(priority)], (part - 1) % 2,
      priority == VlArbPriority::low ? hardware.arbitration_low : hardware.arbitration_high,
      [&](std::size_t entry) { return factory_arbitration(hardware, priority, entry); });
}

std::uint16_t access_linear_forwarding(const AttributeAccess& access) {
  if (!access.device.is_switch()) return mad_status::unsupported_attribute;
  return access_block<LftBlock>(access, access.device.linear, access.modifier,
                                access.device.hardware.linear_capacity,
                                [](std::size_t) { return no_route; });
}

std::uint16_t access_multicast_forwarding(const AttributeAccess& access) {
  Device& device = access.device;
  if (!device.is_switch() || device.hardware.multicast_capacity == 0)
    return mad_status::unsupported_attribute;
  auto block = decode<MftBlock>(access.data);
  const unsigned position = access.modifier >> 28;
  const std::size_t first = (access.modifier & 0x0fff'ffff) * block.size();
  if (position >= device.multicast_positions() || first >= device.hardware.multicast_capacity)
    return mad_status::invalid_value;
  const unsigned existing = (1U << std::min(16U, device.info.port_count + 1 - 16 * position)) - 1;
  for (std::size_t i = 0; i < block.size(); ++i) {
    const std::size_t index = device.multicast_index(first + i, position);
    if (access.is_set && first + i < device.hardware.multicast_capacity)
      device.multicast.open(index, 1)[0] = block[i] & existing;
    block[i] = device.multicast.at(index);
  }
  encode(block, access.data);
  return mad_status::ok;
}

}  // namespace weft::sim
