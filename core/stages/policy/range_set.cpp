#include "core/stages/policy/range_set.hpp"

#include <algorithm>

namespace weft {

RangeSet::RangeSet(std::vector<NumberRange> ranges) {
  std::ranges::sort(ranges);
  for (const NumberRange& range : ranges) {
    if (!ranges_.empty() && (range.first == 0 || range.first - 1 <= ranges_.back().last)) {
      ranges_.back().last = std::max(ranges_.back().last, range.last);
    } else {
      ranges_.push_back(range);
    }
  }
}

const NumberRange* RangeSet::reaching(std::uint64_t number) const {
  const auto found = std::ranges::lower_bound(ranges_, number, {}, &NumberRange::last);
  return found == ranges_.end() ? nullptr : &*found;
}

bool RangeSet::contains(std::uint64_t number) const {
  const NumberRange* range = reaching(number);
  return range != nullptr && range->first <= number;
}

bool RangeSet::covers(const RangeSet& other) const {
  return std::ranges::all_of(other.ranges_, [this](const NumberRange& part) {
    const NumberRange* range = reaching(part.last);
    return range != nullptr && range->first <= part.first;
  });
}

bool RangeSet::overlaps(const RangeSet& other) const {
  return std::ranges::any_of(other.ranges_, [this](const NumberRange& part) {
    const NumberRange* range = reaching(part.first);
    return range != nullptr && range->first <= part.last;
  });
}

}  // namespace weft
