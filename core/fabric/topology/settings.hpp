#pragma once

#include <cstdint>

#include "core/base/ids.hpp"

namespace weft {

/// How LIDs are given out. Members are named after their keys in `opensm.conf`.
struct AddressSettings {
  std::uint64_t subnet_prefix = default_subnet_prefix;
  std::uint8_t lmc = 0;
  bool lmc_esp0 = false;
  bool reassign_lids = false;
  /// Whether `guid2lid` wins over the LID that a port is already Active with.
  bool honor_guid2lid_file = false;
};

/// What goes into PortInfo and SwitchInfo. Members are named after their keys in `opensm.conf`.
struct PortSettings {
  std::uint64_t m_key = 0;
  std::uint16_t m_key_lease_period = 0;
  std::uint8_t m_key_protection_level = 0;
  bool m_key_lookup = true;
  bool m_key_per_port = false;
  /// Set for a sweep, never by a file: no port is raised above protection level 1, since the
  /// cabling by which its key would be found is not stored yet.
  bool new_ports_stay_readable = false;
  /// Likewise: the SA waits for the Sets, so none is sent only for SubnetTimeout or
  /// M_KeyLeasePeriod.
  bool timeouts_can_wait = false;
  std::uint8_t sm_sl = 0;
  std::uint8_t packet_life_time = 0x12;
  std::uint8_t vl_stall_count = 7;
  std::uint8_t leaf_vl_stall_count = 7;
  std::uint8_t head_of_queue_lifetime = 0x12;
  std::uint8_t leaf_head_of_queue_lifetime = 0x10;
  /// A code: see `data_vls_of`.
  std::uint8_t max_op_vls = 5;
  std::uint8_t force_link_speed = 15;
  std::uint8_t force_link_speed_ext = 31;
  std::uint8_t force_link_width = 255;
  std::uint8_t subnet_timeout = 18;
  std::uint8_t local_phy_errors_threshold = 8;
  std::uint8_t overrun_errors_threshold = 8;
  bool no_clients_rereg = false;

  bool operator==(const PortSettings&) const = default;
};

}  // namespace weft
