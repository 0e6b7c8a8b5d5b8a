#pragma once

#include "core/base/time.hpp"
#include "core/fabric/scheduling/key_ring.hpp"
#include "core/fabric/scheduling/settings.hpp"
#include "core/fabric/scheduling/smp_job.hpp"

namespace weft {

/// Counts the spells as master. Work carries the epoch in which it began.
using Epoch = std::uint32_t;
/// The epoch of an SM that is not master: it may read, and set nothing but SMInfo.
inline constexpr Epoch not_master = 0;

/// What has become of the requests on one queue pair.
struct RequestCounters {
  std::uint64_t sent = 0;
  std::uint64_t retries = 0;
  std::uint64_t failures = 0;
};

}  // namespace weft
