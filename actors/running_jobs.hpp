#pragma once

#include "actors/replicated_file.hpp"
#include "core/sweep/stage.hpp"
#include "messages/inspection.hpp"

namespace weft {

/// The routing actor's jobs: it stores and replicates them, ends them in time, and tells of them.
class RunningJobs {
 public:
  /// The publisher outlives it.
  RunningJobs(const Services& services, const Publisher& events);

  const FittedJobs& jobs() const { return jobs_; }
  /// To be called in each new epoch.
  void take_over(const SweepContext& context);
  void change(const SweepContext& context, ChangeJobs change);
  void start_afresh() { jobs_.start_afresh(); }

  /// Ends the jobs whose lifetime is over, and gives the others their routes. See `FittedJobs`.
  void steer(const SweepContext& context, RouteDecision& decision, bool fit);
  /// Has a stage's result ask for a sweep at the end of the next lifetime.
  void plan_expiry(StageResult& result, Instant now) const;

 private:
  std::uint64_t unix_time() const;

  const Publisher& events_;
  std::shared_ptr<const Storage> storage_;
  ReplicatedFile<ComputeJobs> file_;
  FittedJobs jobs_;
  std::string told_refusal_;
};

}  // namespace weft
