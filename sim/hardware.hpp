#pragma once

#include "core/fabric/mad/port_info.hpp"

namespace weft::sim {

/// How much of PortCountersExtended a device has: data and packets; also unicast and multicast
/// packets; also the errors.
enum class ExtendedCounters : std::uint8_t { none, data, traffic, all };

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

  bool operator==(const Hardware&) const = default;
};

}  // namespace weft::sim
