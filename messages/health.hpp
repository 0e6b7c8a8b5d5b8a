#pragma once

// What the operator's tools ask of the performance manager. It needs no CAF.

#include <map>

#include "core/services/health/counters.hpp"
#include "core/services/health/health_record.hpp"

namespace weft {

struct InspectHealth {
  /// Has every port read at once. The poll that has those readings has the number `awaited`.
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
  /// When each cable last had bit errors, by the first of its `cable_ends`.
  std::map<NodePort, HealthFinding::Date> last_errors;
};

}  // namespace weft
