#pragma once

// The records that describe nodes, ports and their tables. Component 0 of each is a LID.

#include "core/fabric/mad/node_attributes.hpp"
#include "core/fabric/mad/port_info.hpp"
#include "core/fabric/mad/tables.hpp"
#include "core/services/queries/record_set.hpp"

namespace weft {

inline constexpr std::uint64_t with_lid = 1;

struct NodeRecord {
  static constexpr std::array components{
      16, unmatched(16), 8, 8, 8, 8, 64, 64, 64, 16, 16, 32, 8, 24, 512};
  static constexpr std::uint64_t with_port_guid = 1U << 8;

  Big<Lid> lid;
  Big<std::uint16_t> reserved;
  NodeInfo info;
  NodeDescription description;
};

struct PortInfoRecord {
  // clang-format off
  static constexpr std::array components{
      16, 8, unmatched(8),
      64, 64, 16, 16, 32, 16, 16, 8, 8, 8, 8,       // M_Key to LinkWidthActive
      4, 4, 4, 4, 2, unmatched(3), 3, 4, 4, 4, 4,   // LinkSpeedSupported to MasterSMSL
      4, 4, 8, 8, 8, 4, 4, 3, 5, 4, 1, 1, 1, 1,     // VLCap to FilterRawOutbound
      16, 16, 16, 8, 1, 2, 5, unmatched(3), 5, 4, 4,  // M_KeyViolations to OverrunErrors
      16, unmatched(8), 24, 16, 4, 4, unmatched(3), 5};
  // clang-format on
  static constexpr std::uint64_t with_options = 1U << 2;
  static constexpr std::uint64_t with_capability_mask = 1U << 7;
  static constexpr std::uint64_t with_capability_mask2 = 1ULL << 53;
  /// In the attribute modifier: a port matches if it has the given capabilities among others.
  static constexpr std::uint32_t capability_subset = 1U << 31, capability2_subset = 1U << 30;
  /// In `options`: the client understands extended link speeds.
  static constexpr std::uint8_t knows_extended_speeds = 0x80;

  Big<Lid> lid;
  PortNumber port;
  std::uint8_t options;
  PortInfo info;
};

struct Sl2VlRecord {
  static constexpr std::array components{16, 8, 8, unmatched(32), 64};

  Big<Lid> lid;
  PortNumber input;
  PortNumber output;
  Big<std::uint32_t> reserved;
  Sl2VlMap map;
};

struct SwitchInfoRecord {
  static constexpr std::array components{16, unmatched(16)};

  Big<Lid> lid;
  Big<std::uint16_t> reserved;
  SwitchInfo info;
};

struct LftRecord {
  static constexpr std::array components{16, 16, unmatched(32), 512};

  Big<Lid> lid;
  Big<std::uint16_t> block;
  Big<std::uint32_t> reserved;
  LftBlock ports;
};

struct MftRecord {
  static constexpr std::array components{16, 4, unmatched(3), 9, unmatched(32), 512};

  Big<Lid> lid;
  Big<std::uint16_t> position_and_block;  ///< The position is in the top four bits.
  Big<std::uint32_t> reserved;
  MftBlock masks;
};

struct SmInfoRecord {
  static constexpr std::array components{16, unmatched(16), 64, 64, 32, 4, 4};

  Big<Lid> lid;
  Big<std::uint16_t> reserved;
  SmInfo info;
};

struct LinkRecord {
  static constexpr std::array components{16, 8, 8, 16};
  static constexpr std::uint64_t with_to_lid = 1U << 3;

  Big<Lid> lid;
  PortNumber from_port;
  PortNumber to_port;
  Big<Lid> to_lid;
};

struct GuidInfoRecord {
  static constexpr std::array components{16, 8, unmatched(8), unmatched(32), 64, 64, 64, 64, 64, 64,
                                         64, 64};
  static constexpr std::uint64_t with_block = 1U << 1;
  static constexpr std::uint64_t with_guid(unsigned entry) { return 1U << (4 + entry); }

  Big<Lid> lid;
  std::uint8_t block;
  std::array<std::uint8_t, 5> reserved;
  GuidBlock guids;
};

struct PKeyTableRecord {
  static constexpr std::array components{16, 16, 8, unmatched(24), 512};

  Big<Lid> lid;
  Big<std::uint16_t> block;
  PortNumber port;
  std::array<std::uint8_t, 3> reserved;
  PKeyBlock keys;
};

struct VlArbRecord {
  static constexpr std::array components{16, 8, 8, unmatched(32), 512};
  static constexpr std::uint64_t with_port = 1U << 1;

  Big<Lid> lid;
  PortNumber port;
  std::uint8_t block;  ///< 1 and 2 are of low priority, 3 and 4 of high.
  Big<std::uint32_t> reserved;
  VlArbBlock entries;
};

}  // namespace weft
