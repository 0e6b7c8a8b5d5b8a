#pragma once

#include "core/fabric/mad/mad.hpp"

namespace weft {

inline constexpr ManagementClass congestion_class{0x21};
inline constexpr std::uint8_t congestion_class_version = 2;

enum class CongestionAttribute : std::uint16_t {
  class_port_info = 0x01,
  info = 0x11,
  key_info = 0x12,
  log = 0x13,
  switch_setting = 0x14,
  switch_port_setting = 0x15,
  adapter_setting = 0x16,
  table = 0x17,
  timestamp = 0x18,
};

using CongestionData = std::array<std::uint8_t, 192>;

/// A MAD of the congestion control class.
struct CongestionMad {
  MadHeader header;
  Big<std::uint64_t> key;
  /// CongestionLog begins here; no other attribute uses these bytes.
  std::array<std::uint8_t, 32> log;
  CongestionData data;
};
static_assert(sizeof(CongestionMad) == mad_size);

/// One bit for each port of a switch. Port 0 is the lowest bit of the last byte.
using CongestionPortMask = std::array<std::uint8_t, 32>;

/// An injection delay: a shift in the top 2 bits and a multiplier in the other 14.
using CongestionDelay = Big<std::uint16_t>;

struct SwitchCongestionSetting {
  /// The bits of `control_map`, each of which makes some fields valid.
  static constexpr std::uint32_t sets_victim_mask = 1, sets_credit_mask = 2, sets_threshold = 4,
                                 sets_starvation = 8, sets_marking_rate = 16;

  Big<std::uint32_t> control_map;
  CongestionPortMask victim_mask;
  CongestionPortMask credit_mask;
  std::uint8_t reserved_threshold : 4;
  std::uint8_t threshold : 4;
  std::uint8_t packet_size;
  std::uint8_t reserved_starvation : 4;
  std::uint8_t starvation_threshold : 4;
  std::uint8_t reserved;
  CongestionDelay starvation_return_delay;
  Big<std::uint16_t> marking_rate;
};
static_assert(sizeof(SwitchCongestionSetting) == 76);

/// CACongestionSetting.
struct AdapterCongestionSetting {
  struct Entry {
    Big<std::uint16_t> timer;
    std::uint8_t increase;
    std::uint8_t trigger_threshold;
    std::uint8_t minimum;
    std::array<std::uint8_t, 3> reserved;
  };

  Big<std::uint16_t> port_control;
  /// Bit n makes the entry of SL n valid.
  Big<std::uint16_t> control_map;
  std::array<Entry, sl_count> entries;
};
static_assert(sizeof(AdapterCongestionSetting) == 132);

/// One block of CongestionControlTable. The modifier is the block's number.
struct CongestionTableBlock {
  /// The last valid index of the whole table.
  Big<std::uint16_t> limit;
  Big<std::uint16_t> reserved;
  std::array<CongestionDelay, 64> entries;
};
static_assert(sizeof(CongestionTableBlock) == 132);

}  // namespace weft
