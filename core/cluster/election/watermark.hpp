#pragma once

#include <compare>
#include <cstdint>

namespace weft {

/// A point in the history of a master's replicated state.
struct Watermark {
  /// Tells one spell as master from all others, and is higher than those that its master knew of.
  /// 0 means that nothing is replicated.
  std::uint64_t stream = 0;
  /// Counts the changes within the stream.
  std::uint64_t version = 0;

  /// Whether state at this point has everything up to `other`.
  bool covers(const Watermark& other) const {
    return stream != 0 && stream == other.stream && version >= other.version;
  }
  /// The greater is the later.
  auto operator<=>(const Watermark&) const = default;
};

}  // namespace weft
