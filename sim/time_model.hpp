#pragma once

#include <cstdint>

#include "core/base/time.hpp"

namespace weft::sim {

/// How long things take. By default everything takes no time, and no queue overflows.
struct TimeModel {
  /// For each link that a MAD crosses.
  Duration hop_latency{};
  /// For each SMP that the agent of a switch, or of an adapter or a router, serves.
  Duration switch_service{};
  Duration adapter_service{};
  /// The SMPs that an agent holds, with the one that it is serving. It drops any more.
  std::uint32_t agent_queue = 8;
  /// A bottleneck that all SMPs to other nodes share, as where a switch's processor forwards
  /// directed routes: its time for each, and how many it holds. It drops any more.
  Duration shared_service{};
  std::uint32_t shared_queue = 16;

  /// Plausible orders of magnitude. They are assumptions, and were not measured on hardware.
  static constexpr TimeModel assumed() {
    using std::chrono::microseconds;
    return {microseconds(5), microseconds(200), microseconds(50)};
  }
};

/// What happens to MADs that cross a link, each a fraction of all of them.
struct WireFaults {
  double lose = 0;
  double duplicate = 0;
  /// These are held for up to a millisecond, so that later ones overtake them.
  double reorder = 0;
  /// These are held for `delay_time`.
  double delay = 0;
  Duration delay_time{};
};

}  // namespace weft::sim
