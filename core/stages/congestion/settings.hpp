#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/base/ids.hpp"

namespace weft {

/// The key `congestion_control` and the `cc_` keys. A delay has its shift in the top 2 bits and its
/// multiplier in the other 14.
struct CongestionSettings {
  /// As in OpenSM.
  static constexpr std::size_t most_table_entries = 128;
  using BySl = std::array<std::uint16_t, sl_count>;

  bool enabled = false;
  /// The CC_Key that requests carry. No device is given it.
  std::uint64_t key = 0;
  std::uint32_t max_outstanding_mads = 500;

  std::uint32_t switch_control_map = 0;
  /// Highest byte first.
  std::array<std::uint8_t, 32> victim_mask{};
  std::array<std::uint8_t, 32> credit_mask{};
  std::uint8_t threshold = 0;
  std::uint8_t packet_size = 0;
  std::uint8_t starvation_threshold = 0;
  std::uint16_t starvation_return_delay = 0;
  std::uint16_t marking_rate = 0;

  std::uint16_t port_control = 0;
  std::uint16_t adapter_control_map = 0;
  BySl timers{};
  BySl increases{};
  BySl trigger_thresholds{};
  BySl minimums{};
  /// Delays.
  std::vector<std::uint16_t> table;
};

}  // namespace weft
