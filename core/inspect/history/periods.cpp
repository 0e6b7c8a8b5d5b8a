#include "core/inspect/history/periods.hpp"

#include <algorithm>
#include <set>

namespace weft::history {

TimeRange span_of(std::span<const Period> periods) {
  TimeRange all = periods.front().time;
  for (const Period& period : periods)
    all = {std::min(all.since, period.time.since), std::max(all.until, period.time.until)};
  return all;
}

std::int64_t step_of(Moment end, std::chrono::seconds step) {
  return (end.time_since_epoch() - Moment::duration(1)) / step;
}

std::vector<Period> cover(std::vector<Period> overlapping, TimeRange range,
                          std::chrono::seconds step) {
  std::ranges::sort(overlapping, std::greater(), &Period::level);
  std::set<std::int64_t> divided{0};
  std::vector<Period> chosen;
  for (const Period& period : overlapping) {
    if (!divided.contains(period.whole)) continue;
    const bool fits = resolutions.at(period.level).step <= step &&
                      period.time.since >= range.since && period.time.until <= range.until;
    if (period.has_parts && !fits) {
      divided.insert(period.id);
    } else {
      chosen.push_back(period);
    }
  }
  std::ranges::sort(chosen, {}, [](const Period& period) { return period.time.until; });
  return chosen;
}

}  // namespace weft::history
