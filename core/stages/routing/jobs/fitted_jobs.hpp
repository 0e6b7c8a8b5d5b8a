#pragma once

#include "core/stages/routing/install/installed_routes.hpp"
#include "core/stages/routing/jobs/compute_job.hpp"

namespace weft {

/// Why routes cannot be fitted to jobs, in words for the operator. Empty if they can.
std::string why_not_steerable(const RoutingPlan& plan);

/// How fast a job can run: the share of its full rate that its busiest link leaves it.
struct JobSpeed {
  /// If all jobs ran on the plain routes, and as they do.
  double plain = 1;
  double fitted = 1;
};

/// The running jobs, whose routes it lays over the plain routes of each sweep. The plain routes
/// never hear of jobs, so they are in force again as soon as the last job has gone.
class FittedJobs {
 public:
  /// What one call of `steer` has done.
  struct Outcome {
    /// Whether the jobs are to be stored again.
    bool has_changed = false;
    /// The places of the jobs whose routes it has chosen, each with the speed that they give.
    std::vector<std::pair<std::size_t, double>> fitted;
  };

  FittedJobs() = default;
  explicit FittedJobs(ComputeJobs jobs) : jobs_(std::move(jobs)) {}

  const ComputeJobs& all() const { return jobs_; }
  /// Null if there is no such job.
  const ComputeJob* find(std::string_view name) const;

  /// These three take effect in the next call of `steer`. A job replaces any of its name.
  void add(ComputeJob job);
  void remove(std::string_view name);
  /// Has all jobs fitted together, as if they were new.
  void start_afresh();

  /// Adds the routes of jobs to a decision and to its proof, but for those that no longer work.
  /// With `fit` it first fits new jobs, and those that the fabric's changes have slowed. Without,
  /// as in a repair, it marks the decision as unbalanced if there is such work.
  Outcome steer(RouteDecision& decision, bool fit);

  /// The tables that were found in the fabric, without what the jobs have changed in them.
  OldTable without_jobs(const Subnet& subnet, OldTable found) const;

  /// These three are of the last call of `steer`. Before the first, the routes are null.
  const std::string& refusal() const { return refusal_; }
  const std::shared_ptr<const Routes>& routes() const { return routes_; }
  /// By job.
  std::vector<JobSpeed> speeds() const;

 private:
  void choose_routes(const RoutingPlan& plain, const Routes& now, std::uint64_t digest,
                     Outcome& outcome);

  ComputeJobs jobs_;
  std::shared_ptr<const Routes> plain_;
  std::shared_ptr<const Routes> routes_;
  std::string refusal_;
};

/// The entries of tables that a job's routes change.
std::size_t count_moved_entries(const ComputeJob& job, const Topology& topology);

}  // namespace weft
