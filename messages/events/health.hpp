#pragma once

#include "core/base/text.hpp"
#include "core/services/health/health_finding.hpp"
#include "messages/events/fabric.hpp"

namespace weft {

/// Its findings have been told before it, and `HealthState` has its counters.
struct PollEnded {
  static constexpr EventKind kind{Topic::health, "poll_ended", Severity::verbose};
  std::uint64_t number = 0;
  std::uint64_t ports = 0;
  /// The ports that were asked in vain.
  std::uint64_t unread = 0;
  std::uint64_t mads = 0;
  double seconds = 0;

  std::string text() const {
    return fmt::format("read the counters of {} with {} in {:.3f} s{}", counted(ports, "port"),
                       counted(mads, "MAD"), seconds,
                       unread == 0 ? "" : fmt::format("; {} could not be read", unread));
  }
  std::vector<Field> fields() const {
    return {{"number", number},
            {"ports", ports},
            {"unread", unread},
            {"mads", mads},
            {"seconds", seconds}};
  }
};

struct CountersRose {
  static constexpr EventKind kind{Topic::health, "counters_rose", Severity::info};
  Place port;
  std::string rises;

  std::string text() const { return fmt::format("{}: {}", port.to_string(), rises); }
  std::vector<Field> fields() const { return {{"port", port}, {"rises", rises}}; }
};

struct AutoDrainNews {
  LinkEnds ends;
  std::string reason;

  std::vector<Field> fields() const {
    return {{"port", ends.port}, {"peer", ends.peer}, {"reason", reason}};
  }
};

struct AutoDrained : AutoDrainNews {
  static constexpr EventKind kind{Topic::health, "auto_drained", Severity::warning};
  std::string text() const {
    return fmt::format("link drained for {}: {}; reseat or replace its cable", reason,
                       ends.to_string());
  }
};

struct AutoDrainRefused : AutoDrainNews {
  static constexpr EventKind kind{Topic::health, "auto_drain_refused", Severity::warning};
  std::string text() const {
    return fmt::format("link with bit errors not drained: {}: {}; reseat or replace its cable",
                       ends.to_string(), reason);
  }
};

struct AutoDrainEnded : LinkEnds {
  static constexpr EventKind kind{Topic::health, "auto_drain_ended", Severity::info};
  std::string text() const { return "link clean, and back in use: " + to_string(); }
};

struct HealthNews {
  HealthFinding finding;

  std::vector<Field> fields() const {
    std::vector<Field> all{{"kind", std::string(to_string(finding.kind))},
                           {"finding", finding.text},
                           {"evidence", finding.evidence},
                           {"advice", finding.advice},
                           {"hosts", finding.host_count}};
    for (const Finding::Site& end : finding.ends) {
      const char* name = &end != finding.ends.data() ? "peer" : end.port ? "port" : "node";
      all.push_back({name, Place{end.guid, end.name, end.port}});
    }
    return all;
  }
};

struct FindingRaised : HealthNews {
  static constexpr EventKind kind{Topic::health, "finding_raised", Severity::warning};
  std::string text() const {
    return fmt::format("{}: {}; {}", finding.text, finding.evidence, finding.advice);
  }
};

struct FindingCleared : HealthNews {
  static constexpr EventKind kind{Topic::health, "finding_cleared", Severity::info};
  std::string text() const { return "it is no longer so that " + finding.text; }
};

}  // namespace weft
