#include "actors/job_runner.hpp"

namespace weft {
namespace {

/// Enough to keep the widest window full across many nodes while results travel back.
constexpr std::size_t most_outstanding = 2048;

}  // namespace

JobRunner::JobRunner(SmpClient self, SchedulerActor scheduler)
    : self_(std::move(self)), scheduler_(std::move(scheduler)) {}

void JobRunner::start(Epoch epoch, AnyJob job, std::function<void()> done) {
  jobs_.emplace(++last_id_, Running{std::move(job), std::move(done), epoch});
  advance(last_id_);
}

void JobRunner::absorb(const SmpResults& batch) {
  const auto found = jobs_.find(batch.job);
  if (found == jobs_.end()) return;
  Running& running = found->second;
  running.outstanding -= batch.results.size() + batch.mads.size();
  for (const SmpResult& result : batch.results) std::get<0>(running.job)->absorb(result);
  for (const MadResult& result : batch.mads) std::get<1>(running.job)->absorb(result);
  advance(batch.job);
}

void JobRunner::advance(std::uint32_t id) {
  Running& running = jobs_.at(id);
  const std::size_t room = most_outstanding - running.outstanding;
  SubmitSmps batch{self_, id, running.epoch};
  if (const auto* smps = std::get_if<0>(&running.job)) {
    batch.requests.reserve(room);
    (*smps)->produce(batch.requests, room);
  } else {
    MadJob& mads = *std::get<1>(running.job);
    mads.produce(batch.mads, room);
    batch.priority = mads.priority();
  }
  if (const std::size_t count = batch.requests.size() + batch.mads.size(); count > 0) {
    running.outstanding += count;
    caf::anon_send(scheduler_, std::move(batch));
  } else if (running.outstanding == 0) {
    jobs_.extract(id).mapped().done();
  }
}

}  // namespace weft
