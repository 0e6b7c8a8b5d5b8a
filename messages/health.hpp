#pragma once

// What the operator's tools ask of the performance manager. It needs no CAF.

#include <map>

#include "core/services/health/counters.hpp"
#include "core/services/health/health_finding.hpp"

namespace weft {

struct InspectHealth {
  /// Has every port read at once. A poll that began after the request has `awaited` or more.
  bool poll = false;
};

/// Empty unless this SM is master.
struct HealthState {
  /// The last that has ended. Null until then, and while `perfmgr` is off.
  std::shared_ptr<const CounterPoll> poll;
  std::uint64_t awaited = 0;
  /// Those that rest on counters, traps and events, worst first.
  std::vector<HealthFinding> findings;
  /// When each finding about the cabling was first told, by its text.
  std::map<std::string, HealthFinding::Date> cabling_since;
};

}  // namespace weft
