#include "sim/performance_agent.hpp"

#include <cmath>

namespace weft::sim {
namespace {

constexpr std::size_t performance_data_offset = offsetof(PerformanceMad, data);
constexpr std::uint8_t all_ports_selected = 0xff;

PerformanceClass performance_class_of(const Hardware& hardware) {
  PerformanceClass info{1, 1,
                        PerformanceClass::all_port_select | PerformanceClass::transmit_wait |
                            PerformanceClass::qp1_dropped,
                        18};
  if (hardware.extended_counters == ExtendedCounters::data)
    info.capabilities |= PerformanceClass::data_only;
  if (hardware.extended_counters >= ExtendedCounters::traffic)
    info.capabilities |= PerformanceClass::all_traffic;
  if (hardware.extended_counters == ExtendedCounters::all)
    info.response_time |= PerformanceClass::extended_errors;
  return info;
}

/// Where an attribute shows a counter, and the bit that selects it for clearing. Both count bits
/// from the attribute's start, highest first.
struct CounterField {
  Counter counter;
  unsigned first_bit;
  unsigned bits;
  unsigned select_bit;
};

/// Bit `number` of a select mask that ends before byte `end`.
constexpr unsigned select_bit(unsigned end, unsigned number) { return 8 * end - 1 - number; }

constexpr Counter nth_after(Counter first, unsigned steps) {
  return static_cast<Counter>(raw(first) + steps);
}

std::vector<CounterField> basic_fields() {
  constexpr std::pair<unsigned, unsigned> places[] = {
      {32, 16},  {48, 8},   {56, 8},   {64, 16},  {80, 16},  {96, 16},
      {112, 16}, {128, 8},  {136, 8},  {152, 4},  {156, 4},  {176, 16},
      {192, 32}, {224, 32}, {256, 32}, {288, 32}, {320, 32}, {160, 16}};
  std::vector<CounterField> fields;
  fields.reserve(std::size(places));
  for (unsigned n = 0; n < std::size(places); ++n) {
    fields.push_back({static_cast<Counter>(n), places[n].first, places[n].second,
                      n < 16 ? select_bit(4, n) : select_bit(19, n - 16)});
  }
  return fields;
}

std::vector<CounterField> extended_fields(ExtendedCounters extent) {
  constexpr unsigned counts[] = {0, 4, 8, 22};
  std::vector<CounterField> fields;
  for (unsigned n = 0; n < counts[raw(extent)]; ++n) {
    const Counter counter = n < 4    ? nth_after(Counter::transmit_data, n)
                            : n < 8  ? nth_after(Counter::unicast_transmit_packets, n - 4)
                            : n < 20 ? nth_after(Counter::symbol_errors, n - 8)
                                     : nth_after(Counter::transmit_wait, n - 20);
    fields.push_back({counter, 64 * (n + 1), 64, n < 8 ? select_bit(4, n) : select_bit(8, n - 8)});
  }
  return fields;
}

std::vector<CounterField> detail_fields(Counter first, unsigned count) {
  std::vector<CounterField> fields(count);
  for (unsigned n = 0; n < count; ++n)
    fields[n] = {nth_after(first, n), 32 + 16 * n, 16, select_bit(4, n)};
  return fields;
}

/// None if the device lacks the attribute.
std::vector<CounterField> fields_of(PerformanceAttribute attribute, const Hardware& hardware) {
  using enum PerformanceAttribute;
  switch (attribute) {
    case port_counters: return basic_fields();
    case extended_port_counters: return extended_fields(hardware.extended_counters);
    case receive_error_details: return detail_fields(Counter::local_physical_errors, 6);
    case discard_details: return detail_fields(Counter::inactive_discards, 4);
    default: return {};
  }
}

constexpr std::uint8_t mask_of_bit(unsigned bit) { return 0x80 >> bit % 8; }

void write_field(std::span<std::uint8_t> data, const CounterField& field, std::uint64_t value) {
  value = std::min(value, ~std::uint64_t{0} >> (64 - field.bits));
  for (unsigned bit = field.first_bit + field.bits; value != 0; value >>= 1) {
    --bit;
    if ((value & 1) != 0) data[bit / 8] |= mask_of_bit(bit);
  }
}

/// The ports that PortSelect means. On an adapter 0 is the port that was asked.
std::vector<PortIndex> selected_ports(const Device& device, PortIndex arrival, unsigned number) {
  if (number == all_ports_selected)
    return {device.external_ports().begin(), device.external_ports().end()};
  if (number > device.info.port_count) return {};
  return {number == 0 && !device.is_switch() ? arrival : device.port(number)};
}

std::uint16_t access_counters(Fabric& fabric, PortIndex arrival, const MadHeader& header,
                              std::span<std::uint8_t> data, Instant now) {
  const PerformanceAttribute attribute{header.attribute.value()};
  const bool is_set = header.method == Method::set;
  const Device& device = fabric.device_of(arrival);
  const std::vector<std::uint8_t> asked(data.begin(), data.end());
  std::ranges::fill(data, 0);
  if (attribute == PerformanceAttribute::class_port_info && !is_set) {
    encode(performance_class_of(device.hardware), data);
    return mad_status::ok;
  }
  const auto fields = fields_of(attribute, device.hardware);
  if (fields.empty()) return mad_status::unsupported_attribute;
  const auto ports = selected_ports(device, arrival, data[1] = asked[1]);
  if (ports.empty()) return mad_status::invalid_value;

  const CounterBank bank = attribute == PerformanceAttribute::extended_port_counters
                               ? CounterBank::extended
                               : CounterBank::basic;
  for (const PortIndex index : ports) count_symbol_errors(fabric, index, now);
  for (const CounterField& field : fields) {
    const std::uint8_t selected = asked[field.select_bit / 8] & mask_of_bit(field.select_bit);
    data[field.select_bit / 8] |= selected;
    std::uint64_t sum = 0;
    for (const PortIndex index : ports) {
      PortCounters& counters = fabric.port(index).counters;
      if (is_set && selected != 0) {
        counters.clear(field.counter, bank);
        if (device.hardware.clears_both_counters)
          counters.clear(field.counter, CounterBank::extended);
      }
      sum += std::min(counters.read(field.counter, bank), ~sum);
    }
    write_field(data, field, sum);
  }
  return mad_status::ok;
}

}  // namespace

void count_symbol_errors(Fabric& fabric, PortIndex index, Instant now) {
  DevicePort& port = fabric.port(index);
  CableFaults& cable = port.cable;
  const double per_nanosecond = cable.bit_error_rate * fabric.gigabits(index);
  const double elapsed = static_cast<double>((now - cable.counted_until).count());
  cable.counted_until = now;
  double whole = 0;
  cable.partial_error = std::modf(cable.partial_error + per_nanosecond * elapsed, &whole);
  port.counters.add(Counter::symbol_errors, static_cast<std::uint64_t>(std::min(whole, 1e18)));
}

bool answer_performance_mad(Fabric& fabric, PortIndex arrival, std::span<std::uint8_t> mad,
                            Instant now) {
  auto header = decode<MadHeader>(mad);
  if (fabric.device_of(arrival).silent || mad.size() < mad_size) return false;
  if (header.method != Method::get && header.method != Method::set) return false;
  header.status =
      header.base_version != 1 || header.class_version != 1
          ? mad_status::bad_version
          : access_counters(fabric, arrival, header, mad.subspan(performance_data_offset), now);
  header.method = Method::get_response;
  encode(header, mad);
  return true;
}

}  // namespace weft::sim
