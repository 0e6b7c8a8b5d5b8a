#pragma once

#include <map>

#include "core/base/source_text.hpp"
#include "core/services/health/health_finding.hpp"

namespace weft {

/// A port by its node's GUID and its number.
using NodePort = std::pair<Guid, PortNumber>;

inline NodePort node_port_of(const Finding::Site& site) {
  return {site.guid, site.port.value_or(0)};
}

/// What the performance manager hands on to a restart and to the next master.
struct HealthRecord {
  /// Those that rest on counters, traps and events, worst first.
  std::vector<HealthFinding> findings;
  /// When each finding about the cabling was first told, by its text.
  std::map<std::string, HealthFinding::Date> cabling_since;
  /// When each cable last had bit errors, by its finding's first end. It outlasts the finding.
  std::map<NodePort, HealthFinding::Date> last_errors;
};

/// Weft's own file `weft-health`. A line that makes no sense gets a warning and is skipped.
HealthRecord parse_health_record(const SourceText& text, Diagnostics& diagnostics);
std::string format_health_record(const HealthRecord& record);

}  // namespace weft
