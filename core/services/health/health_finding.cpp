#include "core/services/health/health_finding.hpp"

#include <algorithm>

namespace weft {

std::string_view to_string(HealthFinding::Kind kind) {
  constexpr std::string_view names[] = {
      "switch_lost", "silent_node", "slow_receiver", "bit_errors",      "flapping",
      "link_down",   "narrow_link", "slow_link",     "cabling",         "silent_agent",
      "discards",    "error_traps", "refused_joins", "overloaded_link", "congestion"};
  static_assert(std::size(names) == HealthFinding::kind_count);
  return names[raw(kind)];
}

void sort_findings(std::vector<HealthFinding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const HealthFinding& finding) {
    return std::pair(finding.kind, -finding.weight);
  });
}

}  // namespace weft
