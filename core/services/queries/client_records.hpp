#pragma once

// The records that clients register with the SA, and the attributes that go with them.

#include "core/fabric/mad/notice.hpp"
#include "core/services/queries/path_record.hpp"
#include "core/services/queries/record_set.hpp"

namespace weft {

/// The bits of a JoinState. A port may hold any of them, and gives each up separately.
namespace join_state {
inline constexpr std::uint8_t full = 1, non_member = 2, send_only = 4, send_only_full = 8;
/// The states that create a group and keep it alive.
inline constexpr std::uint8_t sustaining = full | send_only_full;
/// The states to which packets are delivered.
inline constexpr std::uint8_t receiving = full | non_member;
}  // namespace join_state

struct McMemberRecord {
  static constexpr std::array components{128, 128, 32, 16, 2,  6, 8, 16, 2,
                                         6,   2,   6,  4,  20, 8, 4, 4,  1};
  enum Component : std::uint64_t {
    with_mgid = 1U << 0,
    with_port_gid = 1U << 1,
    with_qkey = 1U << 2,
    with_mlid = 1U << 3,
    with_mtu_selector = 1U << 4,
    with_mtu = 1U << 5,
    with_traffic_class = 1U << 6,
    with_pkey = 1U << 7,
    with_rate_selector = 1U << 8,
    with_rate = 1U << 9,
    with_lifetime_selector = 1U << 10,
    with_lifetime = 1U << 11,
    with_sl = 1U << 12,
    with_flow_label = 1U << 13,
    with_hop_limit = 1U << 14,
    with_scope = 1U << 15,
    with_join_state = 1U << 16,
    with_proxy = 1U << 17,
  };

  WireGid mgid;
  WireGid port_gid;
  Big<std::uint32_t> qkey;
  Big<Lid> mlid;
  Mtu mtu : 6;
  PathSelector mtu_selector : 2;
  std::uint8_t traffic_class;
  Big<PKey> pkey;
  Rate rate : 6;
  PathSelector rate_selector : 2;
  std::uint8_t lifetime : 6;
  PathSelector lifetime_selector : 2;
  Big<std::uint32_t, 24> sl_and_flow_label;
  std::uint8_t hop_limit;
  std::uint8_t join_state : 4;
  std::uint8_t scope : 4;
  std::uint8_t reserved_bits : 7;
  std::uint8_t proxy : 1;
  Big<std::uint16_t> reserved;

  Sl sl() const { return static_cast<Sl>(sl_and_flow_label >> 20); }
  std::uint32_t flow_label() const { return sl_and_flow_label & 0xf'ffffU; }
};

using ServiceKey = std::array<std::uint8_t, 16>;

struct ServiceRecord {
  // clang-format off
  static constexpr std::array components{
      64, 128, 16, unmatched(16), 32, 128, 512,
      8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8,
      16, 16, 16, 16, 16, 16, 16, 16, 32, 32, 32, 32, 64, 64};
  // clang-format on
  static constexpr std::uint64_t with_id = 1, with_gid = 2, with_pkey = 4, with_lease = 1U << 4,
                                 with_key = 1U << 5;
  static constexpr std::uint32_t for_ever = 0xffff'ffff;

  Big<std::uint64_t> id;
  WireGid gid;
  Big<PKey> pkey;
  Big<std::uint16_t> reserved;
  Big<std::uint32_t> lease;  ///< In seconds.
  ServiceKey key;
  std::array<char, 64> name;
  std::array<std::uint8_t, 64> data;
};

/// Which notices a client wants to be told of.
struct InformInfo {
  /// In `first_lid`, `type` and `number`.
  static constexpr std::uint16_t any = 0xffff;
  static constexpr std::uint32_t any_producer = 0xff'ffff;

  WireGid gid;
  Big<Lid> first_lid;
  Big<Lid> last_lid;
  Big<std::uint16_t> reserved;
  std::uint8_t is_generic;
  std::uint8_t subscribe;
  Big<std::uint16_t> type;
  Big<std::uint16_t> number;
  Big<std::uint32_t, 24> queue_pair;
  std::uint8_t response_time : 5;  ///< 4.096 microseconds times two to this power.
  std::uint8_t reserved_bits : 3;
  std::uint8_t reserved_byte;
  Big<std::uint32_t, 24> producer;
};

struct InformInfoRecord {
  static constexpr std::array components{
      128, 16, unmatched(48), 128, 16,           16, unmatched(16), 8, 8, 16,
      16,  24, unmatched(3),  5,   unmatched(8), 24};

  WireGid subscriber;
  Big<std::uint16_t> number;  ///< Tells the subscriptions of one port apart.
  std::array<std::uint8_t, 6> reserved;
  InformInfo info;
};

/// A Notice as a Report carries it.
struct ReportedNotice {
  Notice notice;
  WireGid issuer;
};

/// The details of traps 64 to 67.
struct GidDetails {
  std::array<std::uint8_t, 6> reserved;
  WireGid gid;
};

struct ClassPortInfo {
  /// Where requests, or traps, are to be sent.
  struct Target {
    WireGid gid;
    Big<std::uint32_t> class_sl_and_flow_label;
    Big<Lid> lid;
    Big<PKey> pkey;
    Big<std::uint32_t> queue_pair;
    Big<std::uint32_t> qkey;
  };

  std::uint8_t base_version;
  std::uint8_t class_version;
  Big<std::uint16_t> capabilities;
  Big<std::uint32_t> capabilities2_and_response_time;
  Target redirect;
  Target trap;
};

}  // namespace weft
