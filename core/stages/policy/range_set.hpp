#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace weft {

/// The numbers from `first` to `last`, both included.
struct NumberRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;

  auto operator<=>(const NumberRange&) const = default;
};

/// A set of numbers, such as `7-9, 11`, as ascending ranges that do not touch.
class RangeSet {
 public:
  RangeSet() = default;
  /// The ranges may overlap and come in any order.
  explicit RangeSet(std::vector<NumberRange> ranges);

  bool empty() const { return ranges_.empty(); }
  std::span<const NumberRange> ranges() const { return ranges_; }
  bool contains(std::uint64_t number) const;
  /// Whether every number of `other` is in this set.
  bool covers(const RangeSet& other) const;
  bool overlaps(const RangeSet& other) const;

  bool operator==(const RangeSet&) const = default;

 private:
  /// The first range that does not end below `number`, or null.
  const NumberRange* reaching(std::uint64_t number) const;

  std::vector<NumberRange> ranges_;
};

}  // namespace weft
