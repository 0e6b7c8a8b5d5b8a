#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <string_view>

#include "core/base/time.hpp"
#include "core/fabric/topology/subnet.hpp"

namespace weft {

/// The counters of a port. Histories store these numbers, so new ones go at the end.
enum class PortCounter : std::uint8_t {
  // The first twelve have the numbers of their select bits in PortCounters.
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
  /// These two count units of `bytes_per_data_unit`.
  transmit_data,
  receive_data,
  transmit_packets,
  receive_packets,
  /// Ticks in which the port had data to send, and no credit for it.
  transmit_wait,
  qp1_dropped,
};
inline constexpr unsigned port_counter_count = 18;
inline constexpr unsigned bytes_per_data_unit = 4;

inline constexpr auto all_port_counters = [] {
  std::array<PortCounter, port_counter_count> all{};
  for (unsigned number = 0; number < all.size(); ++number) all[number] = PortCounter(number);
  return all;
}();

/// Whether it counts faults, and not traffic or waiting.
constexpr bool counts_errors(PortCounter counter) {
  return counter < PortCounter::transmit_data || counter == PortCounter::qp1_dropped;
}

/// The name that `perfquery` prints, such as `SymbolErrorCounter`.
constexpr std::string_view to_string(PortCounter counter) {
  constexpr std::array<std::string_view, port_counter_count> names{"SymbolErrorCounter",
                                                                   "LinkErrorRecoveryCounter",
                                                                   "LinkDownedCounter",
                                                                   "PortRcvErrors",
                                                                   "PortRcvRemotePhysicalErrors",
                                                                   "PortRcvSwitchRelayErrors",
                                                                   "PortXmitDiscards",
                                                                   "PortXmitConstraintErrors",
                                                                   "PortRcvConstraintErrors",
                                                                   "LocalLinkIntegrityErrors",
                                                                   "ExcessiveBufferOverrunErrors",
                                                                   "VL15Dropped",
                                                                   "PortXmitData",
                                                                   "PortRcvData",
                                                                   "PortXmitPkts",
                                                                   "PortRcvPkts",
                                                                   "PortXmitWait",
                                                                   "QP1Dropped"};
  return names[raw(counter)];
}

/// A set of counters.
using CounterBits = std::uint32_t;
constexpr CounterBits bit_of(PortCounter counter) { return 1U << raw(counter); }

/// A number for each counter.
struct CounterValues : std::array<std::uint64_t, port_counter_count> {
  std::uint64_t& operator[](PortCounter counter) { return data()[raw(counter)]; }
  std::uint64_t operator[](PortCounter counter) const { return data()[raw(counter)]; }
};

/// The last reading of one port.
struct PortSample {
  /// What the device showed, in 64 bits where it has them.
  CounterValues values{};
  /// What each has counted in `interval`, whoever has cleared it meanwhile. It is 0 for a counter
  /// that is stuck at its maximum.
  CounterValues increase{};
  Instant time;
  /// Since the reading before. Zero if there was none, or if this poll has not read the port.
  Duration interval{};
  /// The counters that the device has. None if the port has never been read.
  CounterBits known = 0;
  /// Those that were at their maximum, and those that Weft cleared after it had read them.
  CounterBits saturated = 0;
  CounterBits cleared = 0;
  /// False if `values` are left from an earlier poll.
  bool is_fresh = false;

  bool has_rates() const { return interval > Duration::zero(); }
  double per_second(PortCounter counter) const {
    return has_rates() ? increase[counter] / std::chrono::duration<double>(interval).count() : 0;
  }
};

/// A port whose node has left the fabric.
struct DepartedPort {
  Guid node{};
  /// Anyone's bytes.
  std::string name;
  PortNumber number = 0;
  bool is_switch = false;
  PortSample sample;
};

/// One finished poll of all ports. It never changes once shared.
struct CounterPoll {
  /// Counts this daemon's polls, from 1.
  std::uint64_t number = 0;
  /// The fabric as it was when the poll began.
  std::shared_ptr<const Subnet> subnet;
  /// By port index. Ports without a cable are not read.
  std::vector<PortSample> ports;
  /// Empty unless `perfmgr_rm_nodes` is off.
  std::vector<DepartedPort> departed;
  Instant began;
  Instant ended;
  /// The date of `ended`.
  std::chrono::system_clock::time_point date;

  const Topology& topology() const { return *subnet->topology; }
};

}  // namespace weft
