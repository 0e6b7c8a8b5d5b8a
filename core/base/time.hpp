#pragma once

#include <chrono>

namespace weft {

/// Time is always passed in, never read, so that `core` runs on a virtual clock too.
using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

}  // namespace weft
