#include "actors/running_jobs.hpp"

#include "core/stages/routing/jobs/job_file.hpp"
#include "messages/events/jobs.hpp"

namespace weft {

RunningJobs::RunningJobs(const Services& services, const Publisher& events)
    : events_(events),
      storage_(services.storage),
      file_(services, events, "weft-jobs", parse_jobs, format_jobs),
      jobs_(*file_) {}

std::uint64_t RunningJobs::unix_time() const {
  return std::chrono::system_clock::to_time_t(storage_->date());
}

void RunningJobs::take_over(const SweepContext& context) {
  file_.take_over(context);
  jobs_ = FittedJobs(*file_);
}

void RunningJobs::change(const SweepContext& context, ChangeJobs change) {
  jobs_.remove(change.remove);
  if (change.add) {
    change.add->since = unix_time();
    // The present second has begun already, and does not count.
    if (change.lifetime.count() > 0) change.add->until = unix_time() + change.lifetime.count() + 1;
    jobs_.add(std::move(*change.add));
  }
  file_.set(context, jobs_.all());
}

void RunningJobs::steer(const SweepContext& context, RouteDecision& decision, bool fit) {
  std::vector<std::string> expired;
  for (const ComputeJob& job : jobs_.all()) {
    if (job.until != 0 && job.until <= unix_time()) expired.push_back(job.name);
  }
  for (const std::string& name : expired) {
    jobs_.remove(name);
    events_.publish(JobExpired{name});
  }
  const FittedJobs::Outcome outcome = jobs_.steer(decision, fit);
  for (const auto& [at, speed] : outcome.fitted)
    events_.publish(JobFitted{jobs_.all()[at].name, speed});
  const std::string refusal = jobs_.all().empty() ? "" : jobs_.refusal();
  if (std::exchange(told_refusal_, refusal) != refusal && !refusal.empty())
    events_.publish(JobsNotFitted{refusal});
  if (outcome.has_changed || !expired.empty()) file_.set(context, jobs_.all());
}

void RunningJobs::plan_expiry(StageResult& result, Instant now) const {
  std::uint64_t first = UINT64_MAX;
  for (const ComputeJob& job : jobs_.all()) {
    if (job.until != 0) first = std::min(first, job.until);
  }
  if (first == UINT64_MAX || !result.output) return;
  const Instant due = now + (std::chrono::system_clock::from_time_t(first) - storage_->date());
  result.output = [rest = std::move(result.output), due](SweepData& data) {
    rest(data);
    data.next_release = std::min(data.next_release.value_or(due), due);
  };
}

}  // namespace weft
