#pragma once

#include "actors/job_runner.hpp"
#include "actors/services.hpp"
#include "config/configuration.hpp"

namespace weft {

/// What the actors of a sweep's stages have in common.
template <class Protocol>
class Stage {
 public:
  using Handle = Protocol;

 protected:
  Stage(typename Handle::pointer actor, const Services& services, const char* name)
      : self(actor),
        events(services.hub, name),
        jobs(Handle(actor), services.scheduler),
        replicator_(services.replicator) {}

  /// Takes up a request. It returns true in a new epoch, when no acknowledgement counts any more.
  bool begin(const SweepContext& next) {
    jobs.cancel_all();
    events.set_generation(next.generation);
    return std::exchange(context, next).epoch != next.epoch;
  }

  /// Runs a job, and answers the request at hand with `answer(job)`.
  template <class Reply, class Job, class Answer>
  Promise<Reply> answer_after(const std::shared_ptr<Job>& job, const Answer& answer) {
    auto promise = self->template make_response_promise<Promise<Reply>>();
    jobs.run(context.epoch, job,
             [promise, answer](Job& ended) mutable { promise.deliver(Reply(answer(ended))); });
    return promise;
  }

  /// In a cluster, gives the standbys what `changes()` returns.
  template <class Changes>
  void replicate(Changes changes) const {
    if (replicator_) caf::anon_send(replicator_, Journal{context.epoch, changes()});
  }

  const Options& options() const { return context.configuration->options; }

  typename Handle::pointer self;
  Publisher events;
  JobRunner jobs;
  SweepContext context;

 private:
  ReplicatorActor replicator_;
};

}  // namespace weft
