#pragma once

#include <functional>
#include <map>
#include <memory>
#include <variant>

#include "messages/scheduler.hpp"

namespace weft {

/// Runs an actor's jobs through the scheduler, with a bounded number of requests outstanding.
/// The actor passes every `SmpResults` message to `absorb`.
class JobRunner {
 public:
  JobRunner(SmpClient self, SchedulerActor scheduler);

  /// Starts an `SmpJob` or a `MadJob`, and calls `done(job)` when it is over, which may be at once.
  template <class Job, class Callback>
  void run(Epoch epoch, const std::shared_ptr<Job>& job, Callback done) {
    start(epoch, job, [job, done = std::move(done)]() mutable { done(*job); });
  }

  void absorb(const SmpResults& batch);
  /// Forgets every running job. Their callbacks are never called.
  void cancel_all() { jobs_.clear(); }
  bool is_idle() const { return jobs_.empty(); }

 private:
  using AnyJob = std::variant<std::shared_ptr<SmpJob>, std::shared_ptr<MadJob>>;

  struct Running {
    AnyJob job;
    std::function<void()> done;
    Epoch epoch;
    std::size_t outstanding = 0;
  };

  void start(Epoch epoch, AnyJob job, std::function<void()> done);
  void advance(std::uint32_t id);

  SmpClient self_;
  SchedulerActor scheduler_;
  std::map<std::uint32_t, Running> jobs_;
  std::uint32_t last_id_ = 0;
};

}  // namespace weft
