#pragma once

#include "actors/job_runner.hpp"
#include "actors/services.hpp"
#include "config/configuration.hpp"
#include "messages/stages.hpp"

namespace weft {

/// What the actors of a sweep's stages have in common.
template <class Protocol>
class Stage {
 public:
  using Handle = Protocol;

  /// See `Pong`.
  std::uint64_t progress() const { return progress_; }

 protected:
  Stage(typename Handle::pointer actor, const Services& services, const char* name)
      : self(actor),
        events(services.hub, name),
        jobs(Handle(actor), services.scheduler),
        replicator_(services.replicator) {}

  /// Takes up a request. It returns true in a new epoch, when no acknowledgement counts any more.
  bool begin(const SweepContext& next) {
    ++progress_;
    jobs.cancel_all();
    events.set_generation(next.generation);
    return std::exchange(context, next).epoch != next.epoch;
  }

  void absorb(const SmpResults& batch) {
    ++progress_;
    jobs.absorb(batch);
  }

  /// Runs a job, and answers the request with `result(job)`.
  template <class Request, class Job, class Result>
  void answer_after(const Request& request, const std::shared_ptr<Job>& job, const Result& result) {
    jobs.run(context.epoch, job, [request, result](Job& ended) { request.answer(result(ended)); });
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
  std::uint64_t progress_ = 0;
};

/// How to start each actor that the table of stages may name.
inline std::map<std::string_view, StageActor (*)(const Services&)>& stage_actors() {
  static std::map<std::string_view, StageActor (*)(const Services&)> actors;
  return actors;
}

/// A constant of this type, beside an actor's class, lets the table of stages name that actor.
template <class State>
struct StageActorEntry {
  StageActorEntry() {
    stage_actors()[State::name] = [](const Services& services) -> StageActor {
      return spawn_actor<State>(services.system, services);
    };
  }
};

}  // namespace weft
