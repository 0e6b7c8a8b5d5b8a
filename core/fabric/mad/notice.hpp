#pragma once

#include "core/fabric/mad/wire.hpp"

namespace weft {

enum class TrapNumber : std::uint16_t {
  port_in_service = 64,
  port_out_of_service = 65,
  group_created = 66,
  group_deleted = 67,
  link_state_change = 128,
  local_link_integrity = 129,
  buffer_overrun = 130,
  flow_control_watchdog = 131,
  local_change = 144,
  system_image_guid_change = 145,
  bad_m_key = 256,
  bad_p_key = 257,
  bad_q_key = 258,
  bad_p_key_at_switch = 259,
};

enum class NoticeType : std::uint8_t { fatal, urgent, security, subnet_management, informational };

/// A Notice as an SMP carries it. The SA's Reports add the issuer's GID.
struct Notice {
  NoticeType type : 7;
  std::uint8_t is_generic : 1;
  Big<std::uint32_t, 24> producer;  ///< A node type, 4 for a class manager, or a vendor ID.
  Big<TrapNumber> number;           ///< A device ID unless `is_generic`.
  Big<Lid> issuer;
  Big<std::uint16_t> toggle_and_count;
  std::array<std::uint8_t, 54> details;
};
static_assert(sizeof(Notice) == 64);

/// The details of trap 128.
struct LinkStateChangeDetails {
  Big<Lid> lid;
};

/// The details of traps 129 to 131.
struct PortErrorDetails {
  Big<std::uint16_t> reserved;
  Big<Lid> lid;
  PortNumber port;
};

/// The details of trap 144.
struct LocalChangeDetails {
  static constexpr std::uint16_t description_changed = 1U << 0;
  static constexpr std::uint16_t sm_priority_changed = 1U << 3;

  Big<std::uint16_t> reserved;
  Big<Lid> lid;
  std::uint8_t reserved_byte;
  std::uint8_t other_changes : 1;  ///< `change_flags` is valid.
  std::uint8_t reserved_bits : 7;
  Big<std::uint32_t> capability_mask;
  Big<std::uint16_t> change_flags;
  Big<std::uint16_t> capability_mask2;
};

}  // namespace weft
