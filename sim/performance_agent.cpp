#include "sim/performance_agent.hpp"

namespace weft::sim {
namespace {

constexpr std::size_t performance_data_offset = 64;
constexpr std::uint8_t all_ports_selected = 0xff;

enum class PerformanceAttribute : std::uint16_t {
  class_port_info = 0x01,
  port_counters = 0x12,
  extended_port_counters = 0x1d,
};

/// The start of ClassPortInfo.
struct PerformanceClass {
  static constexpr std::uint16_t all_port_select = 1U << 8, extended_width = 1U << 9;

  std::uint8_t base_version = 1;
  std::uint8_t class_version = 1;
  Big<std::uint16_t> capabilities = all_port_select | extended_width;
  Big<std::uint32_t> response_time = 18;
};

/// The start of PortCounters. PortCountersExtended has the same first three members.
struct PortCounters {
  static constexpr std::uint16_t selects_link_downed = 1U << 2;

  std::uint8_t reserved;
  std::uint8_t port_select;
  Big<std::uint16_t> counter_select;
  Big<std::uint16_t> symbol_errors;
  std::uint8_t link_recoveries;
  std::uint8_t link_downed;
};

std::uint16_t access_counters(Fabric& fabric, PortIndex arrival, const MadHeader& header,
                              std::span<std::uint8_t> data) {
  const PerformanceAttribute attribute{header.attribute.value()};
  const bool is_set = header.method == Method::set;
  const auto asked = decode<PortCounters>(data);
  std::ranges::fill(data, 0);
  if (attribute == PerformanceAttribute::class_port_info && !is_set) {
    encode(PerformanceClass{}, data);
    return mad_status::ok;
  }
  const bool counts_errors = attribute == PerformanceAttribute::port_counters;
  if (!counts_errors && attribute != PerformanceAttribute::extended_port_counters)
    return mad_status::unsupported_attribute;

  const Device& device = fabric.device_of(arrival);
  const bool all = asked.port_select == all_ports_selected;
  if (!all && asked.port_select > device.info.port_count) return mad_status::invalid_value;
  unsigned downed = 0;
  for (const PortIndex index : device.external_ports()) {
    DevicePort& port = fabric.port(index);
    if (!counts_errors || (!all && port.number != asked.port_select)) continue;
    if (is_set && (asked.counter_select & PortCounters::selects_link_downed) != 0)
      port.link_downed = 0;
    downed += port.link_downed;
  }
  encode(PortCounters{.port_select = asked.port_select,
                      .counter_select = asked.counter_select,
                      .link_downed = static_cast<std::uint8_t>(std::min(downed, 0xffU))},
         data);
  return mad_status::ok;
}

}  // namespace

bool answer_performance_mad(Fabric& fabric, PortIndex arrival, std::span<std::uint8_t> mad) {
  auto header = decode<MadHeader>(mad);
  if (fabric.device_of(arrival).silent) return false;
  if (header.method != Method::get && header.method != Method::set) return false;
  header.status =
      header.base_version != 1 || header.class_version != 1
          ? mad_status::bad_version
          : access_counters(fabric, arrival, header, mad.subspan(performance_data_offset));
  header.method = Method::get_response;
  encode(header, mad);
  return true;
}

}  // namespace weft::sim
