#include "core/services/health/counter_reading.hpp"

#include <algorithm>

namespace weft {
namespace {

constexpr CounterBits traffic_counters = 0xfU << raw(PortCounter::transmit_data);

std::uint64_t maximum_of(PortCounter counter, CounterSupport support) {
  constexpr std::array<unsigned, port_counter_count> bits{16, 8, 8,  16, 16, 16, 16, 8,  8,
                                                          4,  4, 16, 32, 32, 32, 32, 32, 16};
  const bool is_wide = (support.wide & bit_of(counter)) != 0;
  return ~std::uint64_t{0} >> (is_wide ? 0 : 64 - bits[raw(counter)]);
}

void copy_counters(const CounterValues& from, CounterBits which, CounterValues& to) {
  for (const PortCounter counter : all_port_counters) {
    if ((which & bit_of(counter)) != 0) to[counter] = from[counter];
  }
}

}  // namespace

CounterSupport CounterSupport::basic() { return {bit_of(PortCounter::qp1_dropped) - 1}; }

CounterSupport CounterSupport::of(const PerformanceClass& info) {
  const auto has = [&](std::uint16_t bits) { return (info.capabilities & bits) != 0; };
  CounterSupport support{bit_of(PortCounter::transmit_wait) - 1};
  if (has(PerformanceClass::transmit_wait)) support.known |= bit_of(PortCounter::transmit_wait);
  if (has(PerformanceClass::qp1_dropped)) support.known |= bit_of(PortCounter::qp1_dropped);
  if (!has(PerformanceClass::all_traffic | PerformanceClass::data_only)) return support;
  const bool has_errors = (info.response_time & PerformanceClass::extended_errors) != 0;
  support.wide = has_errors ? support.known : traffic_counters;
  return support;
}

void read_counters(const BasicCounters& from, CounterBits which, CounterValues& values) {
  copy_counters(
      {{from.symbol_errors, from.link_recoveries, from.link_downed, from.receive_errors,
        from.remote_physical_errors, from.relay_errors, from.discards,
        from.transmit_constraint_errors, from.receive_constraint_errors, from.link_integrity_errors,
        from.buffer_overruns, from.vl15_dropped, from.traffic[0], from.traffic[1], from.traffic[2],
        from.traffic[3], from.transmit_wait, from.qp1_dropped}},
      which, values);
}

void read_counters(const WideCounters& from, CounterBits which, CounterValues& values) {
  CounterValues all{};
  std::ranges::copy(from.traffic, std::ranges::copy(from.errors, all.begin()).out);
  all[PortCounter::transmit_wait] = from.transmit_wait;
  all[PortCounter::qp1_dropped] = from.qp1_dropped;
  copy_counters(all, which, values);
}

void take_reading(PortSample& sample, const CounterValues& values, CounterSupport support,
                  Instant now) {
  const bool has_base = sample.known == support.known;
  // No time passes between two readings on a virtual clock, and yet they give an increase.
  if (has_base) sample.interval += std::max(now - sample.time, Duration{1});
  sample.saturated = 0;
  for (const PortCounter counter : all_port_counters) {
    const std::uint64_t value = values[counter];
    const std::uint64_t before = sample.values[counter];
    // Counters never wrap, so one that has fallen has been cleared, or its device has restarted.
    const bool began_anew = value < before || (sample.cleared & bit_of(counter)) != 0;
    if (has_base) sample.increase[counter] += began_anew ? value : value - before;
    if (value == maximum_of(counter, support)) sample.saturated |= bit_of(counter);
  }
  sample.values = values;
  sample.time = now;
  sample.known = support.known;
  sample.cleared = 0;
  sample.is_fresh = true;
}

CounterBits nearly_saturated(const CounterValues& values, CounterSupport support) {
  CounterBits full = 0;
  for (const PortCounter counter : all_port_counters) {
    const std::uint64_t maximum = maximum_of(counter, support);
    if (values[counter] >= maximum - maximum / 4) full |= bit_of(counter);
  }
  return full & support.narrow();
}

BasicCounters counter_request(PortNumber port, CounterBits counters) {
  BasicCounters set{};
  set.port = port;
  set.select = static_cast<std::uint16_t>(counters);
  set.select2 = static_cast<std::uint8_t>(counters >> 16);
  return set;
}

}  // namespace weft
