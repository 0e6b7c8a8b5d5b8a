#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

#include "core/base/time.hpp"

namespace weft::sim {

/// Choices that depend on the seed alone. The standard's distributions differ between libraries.
class Chance {
 public:
  explicit Chance(std::uint64_t seed) : engine_(seed) {}

  /// True for this fraction of the calls.
  bool happens(double fraction) {
    return fraction > 0 && static_cast<double>(engine_() >> 11) * 0x1p-53 < fraction;
  }
  std::uint64_t below(std::uint64_t limit) { return engine_() % limit; }
  Duration up_to(Duration limit) { return Duration(below(limit.count() + 1)); }

  /// One element of a range that is not empty.
  template <class Range>
  auto pick(const Range& range) {
    return *(std::begin(range) + below(std::size(range)));
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return pick<std::initializer_list<T>>(choices);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace weft::sim
