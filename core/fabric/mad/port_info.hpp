#pragma once

#include <string_view>

#include "core/fabric/mad/wire.hpp"

namespace weft {

enum class PortState : std::uint8_t { no_change = 0, down = 1, init = 2, armed = 3, active = 4 };

std::string_view to_string(PortState state);

enum class PhysicalState : std::uint8_t {
  no_change = 0,
  sleep = 1,
  polling = 2,
  disabled = 3,
  training = 4,
  link_up = 5,
  error_recovery = 6,
  test = 7,
};

/// The codes are in order of size.
enum class Mtu : std::uint8_t { bytes_256 = 1, bytes_512, bytes_1024, bytes_2048, bytes_4096 };

constexpr unsigned bytes_in(Mtu mtu) { return 128U << raw(mtu); }

/// Bits of the LinkWidth fields.
namespace link_width {
inline constexpr std::uint8_t x1 = 1, x4 = 2, x8 = 4, x12 = 8, x2 = 16;
}  // namespace link_width

/// Bits of the LinkSpeed fields.
namespace link_speed {
inline constexpr std::uint8_t sdr = 1, ddr = 2, qdr = 4;
}  // namespace link_speed

/// Bits of the LinkSpeedExt fields.
namespace extended_speed {
inline constexpr std::uint8_t fdr = 1, edr = 2, hdr = 4, ndr = 8;
}  // namespace extended_speed

/// Bits of the LinkSpeedExt2 fields.
namespace extended_speed2 {
inline constexpr std::uint8_t xdr = 1;
}  // namespace extended_speed2

/// Bits of CapabilityMask. A switch states them on port 0 for all of its ports.
namespace capability {
inline constexpr std::uint32_t is_sm = 1U << 1;
inline constexpr std::uint32_t notice = 1U << 2;
inline constexpr std::uint32_t trap = 1U << 3;
inline constexpr std::uint32_t sl_mapping = 1U << 6;
inline constexpr std::uint32_t sm_disabled = 1U << 10;
inline constexpr std::uint32_t system_image_guid = 1U << 11;
inline constexpr std::uint32_t extended_speeds = 1U << 14;
inline constexpr std::uint32_t mask2 = 1U << 15;
inline constexpr std::uint32_t capability_mask_notice = 1U << 22;
inline constexpr std::uint32_t client_reregistration = 1U << 25;
inline constexpr std::uint32_t other_local_changes_notice = 1U << 26;
inline constexpr std::uint32_t multicast_top = 1U << 30;
}  // namespace capability

/// Bits of CapabilityMask2, valid with `capability::mask2`.
namespace capability2 {
inline constexpr std::uint16_t virtualization = 1U << 2;
inline constexpr std::uint16_t width_2x = 1U << 4;
inline constexpr std::uint16_t speed_hdr = 1U << 5;
inline constexpr std::uint16_t speed_ndr = 1U << 10;
inline constexpr std::uint16_t extended_speeds2 = 1U << 11;
inline constexpr std::uint16_t speed_xdr = 1U << 12;
}  // namespace capability2

/// In a PortInfo modifier: the requester understands extended speeds.
inline constexpr std::uint32_t extended_speeds_modifier = 1U << 31;

/// The number of data VLs that a VLCap or OperationalVLs code stands for.
constexpr unsigned data_vls_of(unsigned code) {
  if (code >= 5) return 15;
  return code == 0 ? 1 : 1U << (code - 1);
}

/// The code for 1, 2, 4, 8 or 15 data VLs.
constexpr std::uint8_t vl_code_of(unsigned data_vls) {
  return data_vls >= 15 ? 5 : std::bit_width(data_vls);
}

struct PortInfo {
  Big<std::uint64_t> m_key;
  Big<std::uint64_t> gid_prefix;
  Big<Lid> lid;
  Big<Lid> master_sm_lid;
  Big<std::uint32_t> capability_mask;
  Big<std::uint16_t> diagnostic_code;
  Big<std::uint16_t> m_key_lease_period;
  PortNumber local_port;
  std::uint8_t width_enabled;
  std::uint8_t width_supported;
  std::uint8_t width_active;
  PortState state : 4;
  std::uint8_t speed_supported : 4;
  std::uint8_t link_down_default_state : 4;
  PhysicalState physical_state : 4;
  std::uint8_t lmc : 3;
  std::uint8_t reserved_lmc : 3;
  std::uint8_t m_key_protection : 2;
  std::uint8_t speed_enabled : 4;
  std::uint8_t speed_active : 4;
  Sl master_sm_sl : 4;
  Mtu neighbor_mtu : 4;
  std::uint8_t init_type : 4;
  std::uint8_t vl_capacity : 4;  ///< A code: see `data_vls_of`.
  std::uint8_t vl_high_limit;
  std::uint8_t arbitration_high_capacity;
  std::uint8_t arbitration_low_capacity;
  Mtu mtu_capacity : 4;
  std::uint8_t init_type_reply : 4;
  std::uint8_t hoq_life : 5;
  std::uint8_t vl_stall_count : 3;
  std::uint8_t filter_raw_outbound : 1;
  std::uint8_t filter_raw_inbound : 1;
  std::uint8_t enforce_outbound : 1;
  std::uint8_t enforce_inbound : 1;
  std::uint8_t operational_vls : 4;  ///< A code: see `data_vls_of`.
  Big<std::uint16_t> m_key_violations;
  Big<std::uint16_t> p_key_violations;
  Big<std::uint16_t> q_key_violations;
  std::uint8_t guid_capacity;
  std::uint8_t subnet_timeout : 5;
  std::uint8_t multicast_pkey_trap_suppression : 2;
  std::uint8_t client_reregister : 1;
  std::uint8_t response_time : 5;
  std::uint8_t reserved_response : 3;
  std::uint8_t overrun_errors : 4;
  std::uint8_t local_phy_errors : 4;
  Big<std::uint16_t> max_credit_hint;
  std::uint8_t extended_speed2_enabled : 3;
  std::uint8_t extended_speed2_supported : 2;
  std::uint8_t extended_speed2_active : 2;
  std::uint8_t reserved_speed2 : 1;
  Big<std::uint32_t, 24> round_trip_latency;
  Big<std::uint16_t> capability_mask2;
  std::uint8_t extended_speed_supported : 4;
  std::uint8_t extended_speed_active : 4;
  std::uint8_t extended_speed_enabled : 5;
  std::uint8_t reserved_speed : 3;
};
static_assert(sizeof(PortInfo) == 64);

}  // namespace weft
