#pragma once

#include <chrono>
#include <string_view>

#include "core/fabric/mad/port_info.hpp"

namespace weft::sim {

/// How much of PortCountersExtended a device has: data and packets; also unicast and multicast
/// packets; also the errors.
enum class ExtendedCounters : std::uint8_t { none, data, traffic, all };

/// What a device may advertise and yet refuse to have set. Link settings are a port's lifetime,
/// stall count, high limit and error thresholds.
enum class Refusable : std::uint8_t {
  sl2vl,
  wildcard_sl2vl,
  arbitration,
  pkeys,
  guids,
  multicast,
  link_settings,
};
inline constexpr std::string_view refusable_names =
    "sl2vl wildcard_sl2vl arbitration pkeys guids multicast link_settings";

/// How a management agent departs from the specification.
struct Quirks {
  /// A bit for each `Refusable`.
  std::uint8_t refused = 0;
  /// Whether the answer to a Set of PortInfo has the state from before it.
  bool echoes_old_state = false;
  /// How long each answer to an SMP is held back. It keeps no other SMP waiting.
  std::chrono::milliseconds answer_delay{};

  void refuse(Refusable what) { refused |= 1U << raw(what); }
  bool refuses(Refusable what) const { return (refused >> raw(what) & 1) != 0; }
  bool operator==(const Quirks&) const = default;
};

/// What a device can do. The defaults match ibsim's devices, so that results can be compared.
struct Hardware {
  /// 1, 2, 4, 8 or 15.
  std::uint8_t data_vls = 8;
  /// Entries of each arbitration table, up to 64.
  std::uint8_t arbitration_high = 8;
  std::uint8_t arbitration_low = 8;
  Mtu mtu = Mtu::bytes_2048;
  /// Entries of an end port's P_Key table.
  std::uint16_t pkeys = 64;
  /// Entries of the P_Key table of a switch's external port; 0 if it cannot enforce partitions.
  std::uint16_t enforcement_pkeys = 64;
  /// Entries of an end port's GUID table.
  std::uint8_t guids = 32;
  std::uint16_t linear_capacity = raw(first_multicast_lid);
  std::uint16_t multicast_capacity = 1024;
  ExtendedCounters extended_counters = ExtendedCounters::traffic;
  /// Whether clearing a counter in PortCounters clears it in PortCountersExtended too.
  bool clears_both_counters = false;
  /// Whether it has an agent for the congestion control class.
  bool congestion_control = true;
  /// An adapter's blocks of 64 entries in the congestion control table.
  std::uint8_t congestion_blocks = 2;
  /// Without it there are no SL2VL tables, and all traffic uses VL 0.
  bool sl_mapping = true;
  /// Whether a switch takes SL2VL Sets for all input or output ports at once.
  bool wildcard_sl2vl = false;
  /// Whether extended speeds show only when bit 31 of the PortInfo modifier asks for them.
  bool hides_extended_speeds = false;
  /// Whether a port keeps its SL2VL and arbitration tables while its link is down.
  bool keeps_tables = false;
  /// OperationalVLs before any SM has set them, if the port has so many.
  std::uint8_t initial_vls = 15;
  /// Whether LinkDownDefaultState is Sleep until an SM sets it. Two sleeping ends never link up.
  bool sleeps_when_down = false;
  Quirks quirks;

  bool operator==(const Hardware&) const = default;
};

}  // namespace weft::sim
