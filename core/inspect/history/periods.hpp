#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

namespace weft::history {

/// A date and a time of day, as the history stores it.
using Moment = std::chrono::sys_time<std::chrono::microseconds>;

/// The time after `since`, up to and including `until`.
struct TimeRange {
  Moment since;
  Moment until;
};

/// How finely counters are stored, and for how long.
struct Resolution {
  std::chrono::seconds step;
  std::chrono::hours kept;
};

/// Each sums the one before. The first is that of single polls, and the last is kept while it fits.
inline constexpr std::array<Resolution, 4> resolutions{
    {{{}, std::chrono::hours(6)},
     {std::chrono::minutes(15), std::chrono::days(2)},
     {std::chrono::hours(2), std::chrono::days(31)},
     {std::chrono::days(1), {}}}};

/// A time for which the counts of all ports are stored.
struct Period {
  std::int64_t id = 0;
  /// The coarser period that sums this one and its neighbours, or 0 if none does yet.
  std::int64_t whole = 0;
  /// An index of `resolutions`.
  unsigned level = 0;
  TimeRange time;
  /// Whether the periods that it sums are still stored.
  bool has_parts = false;
};

/// From the first beginning to the last end. There is at least one.
TimeRange span_of(std::span<const Period> periods);

/// The number of the step, counted from 1970, in which a period ends.
std::int64_t step_of(Moment end, std::chrono::seconds step);

/// Of all periods that overlap `range`, the fewest that hold each count once and are no coarser
/// than `step`, in order. Where no finer ones are left, they are coarser, and may reach beyond the
/// range.
std::vector<Period> cover(std::vector<Period> overlapping, TimeRange range,
                          std::chrono::seconds step);

}  // namespace weft::history
