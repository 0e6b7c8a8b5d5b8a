#pragma once

#include "messages/event.hpp"

namespace weft {

/// Routes have been chosen for a job, because it is new or the fabric has changed.
struct JobFitted {
  static constexpr EventKind kind{Topic::routing, "job_fitted", Severity::info};
  std::string job;
  /// The share of its full rate that its busiest link leaves it.
  double speed = 0;

  std::string text() const {
    return fmt::format("routes are fitted to the job {}, which can run at {:.0f}% of its full rate",
                       job, 100 * speed);
  }
  std::vector<Field> fields() const { return {{"job", job}, {"speed", speed}}; }
};

struct JobExpired {
  static constexpr EventKind kind{Topic::routing, "job_expired", Severity::info};
  std::string job;

  std::string text() const { return fmt::format("the lifetime of the job {} is over", job); }
  std::vector<Field> fields() const { return {{"job", job}}; }
};

/// There are jobs, and the routes in force cannot be fitted to them.
struct JobsNotFitted {
  static constexpr EventKind kind{Topic::routing, "jobs_not_fitted", Severity::warning};
  std::string reason;

  std::string text() const {
    return fmt::format("jobs run on the plain routes until routing_engine is changed: {}", reason);
  }
  std::vector<Field> fields() const { return {{"reason", reason}}; }
};

}  // namespace weft
