#pragma once

#include "control/answers/fabric_state.hpp"
#include "control/answers/request.hpp"
#include "messages/health.hpp"

namespace weft::control {

/// The performance manager's findings and those that the fabric's state shows, worst first.
std::vector<HealthFinding> all_findings(const FabricState& state, const HealthState& health);

Json health_finding_json(const HealthFinding& finding);

/// The counters that are at their maximum, and so count no more.
std::size_t stuck_counters(const CounterPoll& poll);

/// The answer to `health`.
Json health_report(const FabricState& state, const HealthState& health, const Request& request);

}  // namespace weft::control
