#pragma once

#include <chrono>
#include <cstdint>
#include <utility>

namespace weft {

/// Tells an actor that is stuck from one that has much to do. It counts rounds of pings, and not
/// time, so that a pause of the whole process is nobody's fault.
class StallDetector {
 public:
  static constexpr std::chrono::seconds round{1};
  /// The rounds that an actor gets whose work is always brief.
  static constexpr unsigned brief_limit = 15;

  /// The rounds that a stage gets, which may route a whole fabric in one go or wait for one SMP.
  static unsigned stage_limit(std::uint64_t switches, std::uint64_t nodes,
                              std::chrono::milliseconds longest_smp) {
    return 2 * brief_limit + switches * nodes / 100'000 + 2 * longest_smp / round;
  }

  /// The actor has answered a ping with the count of what it has got done. While a sweep waits for
  /// it, that count must grow.
  void answered(std::uint64_t progress, bool is_awaited) {
    if (std::exchange(progress_, progress) != progress || !is_awaited) stalled_ = 0;
  }
  void begin_round() { ++stalled_; }
  /// The rounds that have begun since its last sign of progress.
  unsigned stalled() const { return stalled_; }

 private:
  std::uint64_t progress_ = 0;
  unsigned stalled_ = 0;
};

}  // namespace weft
