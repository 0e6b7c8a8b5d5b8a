#pragma once

#include <utility>

#include "core/services/health/counters.hpp"
#include "core/services/health/health_finding.hpp"

namespace weft {

/// What counters have counted lately: in the window under way, and in the one before it.
class Tally {
 public:
  using Date = HealthFinding::Date;

  /// Adds what was counted between two dates.
  void add(const CounterValues& increase, Date from, Date to, std::chrono::seconds window) {
    if (last_ == Date{} || from - last_ > window) {
      *this = {};
      start_ = turn_ = from;
    } else if (from - turn_ >= window) {
      older_ = std::exchange(newer_, {});
      start_ = std::exchange(turn_, from);
    }
    for (const PortCounter counter : all_port_counters) newer_[counter] += increase[counter];
    last_ = to;
  }

  std::uint64_t operator[](PortCounter counter) const { return older_[counter] + newer_[counter]; }
  /// When it last counted, and how long a time it covers up to then.
  Date last() const { return last_; }
  Duration span() const { return last_ - start_; }

 private:
  CounterValues older_{};
  CounterValues newer_{};
  Date start_;
  Date turn_;
  Date last_;
};

}  // namespace weft
