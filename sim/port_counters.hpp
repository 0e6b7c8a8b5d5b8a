#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/base/ids.hpp"

namespace weft::sim {

/// The first eighteen are those of PortCounters, in the order of their select bits.
enum class Counter : std::uint8_t {
  symbol_errors,
  link_recoveries,
  link_downed,
  receive_errors,
  remote_physical_errors,
  relay_errors,
  discards,
  transmit_constraint_errors,
  receive_constraint_errors,
  link_integrity_errors,
  buffer_overruns,
  vl15_dropped,
  transmit_data,
  receive_data,
  transmit_packets,
  receive_packets,
  transmit_wait,
  qp1_dropped,
  // The rest of PortCountersExtended.
  unicast_transmit_packets,
  unicast_receive_packets,
  multicast_transmit_packets,
  multicast_receive_packets,
  // PortRcvErrorDetails.
  local_physical_errors,
  malformed_packets,
  overrun_packets,
  dlid_mapping_errors,
  vl_mapping_errors,
  looping_errors,
  // PortXmitDiscardDetails.
  inactive_discards,
  mtu_discards,
  switch_lifetime_discards,
  hoq_lifetime_discards,
};
inline constexpr std::size_t counter_count = raw(Counter::hoq_lifetime_discards) + 1;

/// The specification's name, such as `SymbolErrorCounter`.
std::string_view name_of(Counter counter);
/// The counter with this name, in any letter case.
std::optional<Counter> counter_named(std::string_view name);

/// A port holds each count twice, and each copy is cleared by itself.
enum class CounterBank : std::uint8_t { basic, extended };

/// A port's performance counters. They take no memory until one of them counts.
class PortCounters {
 public:
  /// A counter stops at its maximum, and never wraps.
  void add(Counter counter, std::uint64_t amount = 1);
  /// The count since the last clear. The attribute that shows it limits it to its field.
  std::uint64_t read(Counter counter, CounterBank bank = CounterBank::extended) const {
    return values_.empty() ? 0 : values_[index(counter, bank)];
  }
  void clear(Counter counter, CounterBank bank) {
    if (!values_.empty()) values_[index(counter, bank)] = 0;
  }

 private:
  static std::size_t index(Counter counter, CounterBank bank) {
    return 2 * raw(counter) + raw(bank);
  }

  std::vector<std::uint64_t> values_;
};

}  // namespace weft::sim
