#include "actors/job_runner.hpp"

namespace weft {
namespace {

/// Enough to keep the widest window full across many nodes while results travel back.
constexpr std::size_t most_outstanding = 2048;

}  // namespace

JobRunner::JobRunner(SmpClient self, SchedulerActor scheduler)
    : self_(std::move(self)), scheduler_(std::move(scheduler)) {}

void JobRunner::start(Epoch epoch, std::shared_ptr<SmpJob> job, std::function<void()> done) {
  jobs_.emplace(++last_id_, Running{std::move(job), std::move(done), epoch});
  advance(last_id_);
}

void JobRunner::absorb(const SmpResults& batch) {
  const auto found = jobs_.find(batch.job);
  if (found == jobs_.end()) return;
  found->second.outstanding -= batch.results.size();
  for (const SmpResult& result : batch.results) found->second.job->absorb(result);
  advance(batch.job);
}

void JobRunner::advance(std::uint32_t id) {
  Running& running = jobs_.at(id);
  std::vector<SmpRequest> requests;
  requests.reserve(most_outstanding - running.outstanding);
  running.job->produce(requests, most_outstanding - running.outstanding);
  running.outstanding += requests.size();
  if (!requests.empty()) {
    caf::anon_send(scheduler_, SubmitSmps{self_, id, running.epoch, std::move(requests)});
  } else if (running.outstanding == 0) {
    jobs_.extract(id).mapped().done();
  }
}

}  // namespace weft
