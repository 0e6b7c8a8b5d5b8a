#pragma once

// The performance management class. Its MADs go by LID to queue pair 1.

#include "core/fabric/mad/mad.hpp"

namespace weft {

inline constexpr ManagementClass performance_class{0x04};

enum class PerformanceAttribute : std::uint16_t {
  class_port_info = 0x01,
  port_counters = 0x12,
  receive_error_details = 0x15,
  discard_details = 0x16,
  extended_port_counters = 0x1d,
};

struct PerformanceMad {
  MadHeader header;
  std::array<std::uint8_t, 40> reserved;
  std::array<std::uint8_t, 192> data;
};
static_assert(sizeof(PerformanceMad) == mad_size);

/// The start of the class's ClassPortInfo.
struct PerformanceClass {
  static constexpr std::uint16_t all_port_select = 1U << 8, all_traffic = 1U << 9,
                                 data_only = 1U << 10, transmit_wait = 1U << 12,
                                 qp1_dropped = 1U << 15;
  /// CapabilityMask2 lies above the five bits of the response time.
  static constexpr std::uint32_t extended_errors = 2U << 5;

  std::uint8_t base_version;
  std::uint8_t class_version;
  Big<std::uint16_t> capabilities;
  Big<std::uint32_t> response_time;
  WireGid redirect_gid;
  /// Traffic class, SL and flow label, in 8, 4 and 20 bits.
  Big<std::uint32_t> redirect_flow;
  Big<Lid> redirect_lid;
  Big<PKey> redirect_pkey;
  std::uint8_t reserved;
  Big<std::uint32_t, 24> redirect_queue_pair;
  Big<std::uint32_t> redirect_qkey;

  Sl redirect_sl() const { return static_cast<Sl>(redirect_flow >> 20 & 0xf); }
};
static_assert(sizeof(PerformanceClass) == 40);

/// PortCounters. Each counter stops at all ones.
struct BasicCounters {
  std::uint8_t reserved;
  PortNumber port;
  Big<std::uint16_t> select;
  Big<std::uint16_t> symbol_errors;
  std::uint8_t link_recoveries;
  std::uint8_t link_downed;
  Big<std::uint16_t> receive_errors;
  Big<std::uint16_t> remote_physical_errors;
  Big<std::uint16_t> relay_errors;
  Big<std::uint16_t> discards;
  std::uint8_t transmit_constraint_errors;
  std::uint8_t receive_constraint_errors;
  std::uint8_t select2;
  std::uint8_t buffer_overruns : 4;
  std::uint8_t link_integrity_errors : 4;
  Big<std::uint16_t> qp1_dropped;
  Big<std::uint16_t> vl15_dropped;
  /// Data sent and received, then packets sent and received.
  std::array<Big<std::uint32_t>, 4> traffic;
  Big<std::uint32_t> transmit_wait;
};
static_assert(sizeof(BasicCounters) == 44);

/// PortCountersExtended. ClassPortInfo says which parts are valid.
struct WideCounters {
  std::uint8_t reserved;
  PortNumber port;
  Big<std::uint16_t> select;
  Big<std::uint32_t> select2;
  std::array<Big<std::uint64_t>, 4> traffic;
  std::array<Big<std::uint64_t>, 4> unicast_and_multicast;
  /// In the order of their select bits in PortCounters.
  std::array<Big<std::uint64_t>, 12> errors;
  Big<std::uint64_t> transmit_wait;
  Big<std::uint64_t> qp1_dropped;
};
static_assert(sizeof(WideCounters) == 184);

}  // namespace weft
