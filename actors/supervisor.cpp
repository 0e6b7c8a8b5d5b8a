#include "actors/supervisor.hpp"

#include <deque>
#include <set>

#include "actors/cache_folder.hpp"
#include "actors/discovery.hpp"
#include "actors/election.hpp"
#include "actors/mad_scheduler.hpp"
#include "actors/multicast.hpp"
#include "actors/performance_manager.hpp"
#include "actors/replicator.hpp"
#include "actors/sa_responder.hpp"
#include "actors/stage.hpp"
#include "actors/sweep.hpp"
#include "config/cache_files.hpp"
#include "config/configuration.hpp"
#include "core/sweep/stall.hpp"
#include "messages/events/daemon.hpp"

namespace weft {
namespace {

/// More restarts than this within the period stop the daemon.
constexpr std::size_t restart_budget = 5;
constexpr std::chrono::seconds restart_period{60};
constexpr std::chrono::seconds longest_handover{15};
/// Each actor that is stuck may hold one of CAF's four threads.
constexpr std::size_t most_stuck = 2;
/// The rounds of pings without an answer after which the watchdog is no longer fed.
constexpr unsigned most_stalled_rounds = 5;

class Supervisor {
 public:
  using Handle = SupervisorActor;
  static constexpr const char* name = "supervisor";

  Supervisor(Handle::pointer self, DaemonParts parts)
      : self_(self),
        parts_(std::move(parts)),
        events_(parts_.hub, name),
        services_{self->system(), parts_.hub},
        port_(std::move(parts_.port)),
        port_guid_(port_->guid()) {
    services_.configuration = on_own_port(*parts_.configuration);
    services_.storage = parts_.storage;
  }

  Handle::behavior_type make_behavior() {
    self_->set_down_handler([this](const caf::down_msg& down) { on_down(down); });
    const PortKeys keys =
        CacheFolder(services_.storage, events_).load("guid2mkey", parse_guid2mkey);
    services_.scheduler = watch(
        "scheduler",
        spawn_mad_scheduler(services_.system, parts_.hub, port_, services_.configuration, keys));
    if (parts_.members) {
      services_.replicator =
          watch("replicator", spawn_replicator(services_, std::move(parts_.members)));
    }
    stages_.election = watch("election", spawn_election(services_));
    start_missing();
    self_->delayed_send(Handle(self_), StallDetector::round, Tick{});
    return {
        [this](const Stop& request) { request.hand_over ? hand_over(request) : stop(request); },
        [this](SweepProgress& sweep) {
          sweep_progress_ = std::move(sweep);
          if (sweep_progress_.has_ended) stuck_in_sweep_ = 0;
        },
        [this](Tick) {
          self_->delayed_send(Handle(self_), StallDetector::round, Tick{});
          ping_all();
        },
        [this](Reload) { return reload(); },
        [this](Inspect) { return inspect(); },
    };
  }

 private:
  struct Child {
    std::string_view name;
    caf::actor handle;
    /// It has been told to end.
    bool dismissed = false;
    StallDetector stall;
    bool is_pinged = false;
  };

  /// The election speaks for the port that was opened, which the options may have left open.
  std::shared_ptr<const Configuration> on_own_port(Configuration configuration) const {
    configuration.options.guid = port_guid_;
    return std::make_shared<const Configuration>(std::move(configuration));
  }

  template <class Actor>
  Actor watch(std::string_view child, Actor actor) {
    self_->monitor(actor);
    children_.emplace(actor.id(), Child{child, caf::actor_cast<caf::actor>(actor)});
    return actor;
  }

  template <class Actor>
  bool is_running(const Actor& actor) const {
    return actor && children_.contains(actor.id());
  }

  void dismiss(Child& child) {
    if (!std::exchange(child.dismissed, true))
      self_->send_exit(child.handle, caf::exit_reason::user_shutdown);
  }

  /// Starts each actor that is not running, and tells all of them of each other.
  void start_missing() {
    const auto start = [this](auto& actor, std::string_view child, auto spawn) {
      if (!is_running(actor)) actor = watch(child, spawn(services_));
    };
    start(stages_.discovery, "discovery", spawn_discovery);
    start(multicast_, "multicast", spawn_multicast);
    start(stages_.sa, "sa", spawn_sa_responder);
    start(health_, "health", spawn_performance_manager);
    self_->send(stages_.sa, AttachMulticast{multicast_});
    stages_.actors["discovery"] = stages_.discovery;
    stages_.actors["multicast"] = multicast_;
    stages_.actors["sa"] = stages_.sa;
    for (const auto& [child, spawn] : stage_actors()) start(stages_.actors[child], child, spawn);
    start(sweep_, "sweep", [this](const Services& services) {
      return spawn_sweep(services, self_, sweep_progress_.generation);
    });
    self_->send(
        services_.scheduler,
        Listeners{stages_.sa, stages_.election, {sweep_, stages_.sa, stages_.election, health_}});
    self_->send(keys_actor(stages_), KeyUsers{stages_, sweep_});
    // The sweep hears last, so that no work of a new epoch overtakes the news of it.
    Watch watch{{stages_.sa, multicast_, health_, sweep_}};
    watch.subscribers.emplace(watch.subscribers.begin(), stages_.tenants());
    if (services_.replicator)
      watch.subscribers.emplace(watch.subscribers.begin(), services_.replicator);
    self_->send(stages_.election, std::move(watch));
    self_->send(sweep_, stages_);
  }

  Children inspect() const {
    Children all{stages_, sweep_, services_.scheduler, health_};
    all.storage = services_.storage;
    all.is_healthy = stuck_in_sweep_ < most_stuck;
    for (const Child& child : children_ | std::views::values) {
      all.by_name[child.name] = child.handle;
      if (!runs_stages(child) && child.stall.stalled() > most_stalled_rounds)
        all.is_healthy = false;
    }
    return all;
  }

  /// The SA's stages are brief, and it must never be silent for as long as another stage may.
  bool runs_stages(const Child& child) const {
    return child.name != "sa" && stages_.actors.contains(child.name);
  }

  /// It doubles each time that a sweep is stuck, in case there was only very much to do.
  unsigned stall_limit(const Child& child) const {
    if (!runs_stages(child)) return StallDetector::brief_limit;
    const SchedulerSettings& pace = services_.configuration->options.scheduler;
    const auto longest_smp = std::chrono::ceil<std::chrono::milliseconds>(
        pace.transaction_timeout * (pace.transaction_retries + 1));
    return StallDetector::stage_limit(sweep_progress_.switches, sweep_progress_.nodes, longest_smp)
           << std::min(stuck_in_sweep_, 8U);
  }

  void ping_all() {
    for (auto& [id, child] : children_) {
      if (child.stall.stalled() >= stall_limit(child)) return on_stuck(id);
      child.stall.begin_round();
      if (!std::exchange(child.is_pinged, true)) ping(id, child);
    }
  }

  void ping(caf::actor_id id, const Child& child) {
    // An answer that misses its deadline is a round without progress, and no more.
    const auto on_answer = [this, id](const Pong* pong) {
      const auto found = children_.find(id);
      if (found == children_.end()) return;
      Child& pinged = found->second;
      pinged.is_pinged = false;
      if (pong == nullptr) return;
      pinged.stall.answered(pong->progress,
                            runs_stages(pinged) && sweep_progress_.awaited.contains(pinged.name));
      for (const std::string& cause : pong->errors)
        events_.publish(RequestFailed{std::string(pinged.name), cause});
    };
    self_->request(child.handle, 2 * StallDetector::round, Ping{})
        .then([on_answer](const Pong& pong) { on_answer(&pong); },
              [on_answer](const caf::error&) { on_answer(nullptr); });
  }

  void on_stuck(caf::actor_id id) {
    Child child = std::move(children_.extract(id).mapped());
    isolate(child.handle);
    dismiss(child);
    stuck_.insert(id);
    ++stuck_in_sweep_;
    const auto awaited = sweep_progress_.awaited.find(child.name);
    events_.publish(
        ActorStuck{std::string(child.name),
                   std::string(awaited == sweep_progress_.awaited.end() ? "" : awaited->second),
                   child.stall.stalled()});
    if (parts_.stuck) parts_.stuck();
    // An SA that went on later would store its old state over that of its successor.
    if (child.name == "sa" || stuck_.size() > most_stuck) {
      stop({fmt::format("the {} actor is stuck", child.name), 1});
    } else {
      on_failure(child.name, "it was stuck");
    }
    carry_on();
  }

  /// An exception's text as it is, without CAF's words around it.
  std::string cause_of(const caf::error& reason) const {
    const bool has_text = reason && reason.context().match_elements<std::string>();
    return has_text ? reason.context().get_as<std::string>(0) : services_.system.render(reason);
  }

  void on_down(const caf::down_msg& down) {
    stuck_.erase(down.source.id());
    const auto ended = children_.extract(down.source.id());
    if (!ended) return;
    if (ended.mapped().name == "scheduler") port_.reset();
    if (!ended.mapped().dismissed) on_failure(ended.mapped().name, cause_of(down.reason));
    carry_on();
  }

  void carry_on() {
    if (exit_status_) return go_on_stopping();
    if (std::ranges::none_of(children_ | std::views::values, &Child::dismissed)) start_missing();
  }

  void on_failure(std::string_view child, const std::string& cause) {
    const Instant time = now(self_);
    std::erase_if(restarts_, [&](Instant then) { return time - then > restart_period; });
    restarts_.push_back(time);
    if (child == "scheduler" || child == "election" || child == "replicator" ||
        restarts_.size() > restart_budget)
      return stop(
          {fmt::format("the {} actor failed{}: {}", child,
                       restarts_.size() > restart_budget ? ", after too many others" : "", cause),
           1});
    events_.publish(ActorRestarted{std::string(child), cause});
  }

  /// A second request does not wait for the handover that the first began.
  void hand_over(const Stop& request) {
    if (std::exchange(handing_over_, true)) return stop(request);
    self_->request(stages_.election, longest_handover, HandOver{})
        .then([=, this](const HandedOver&) { stop(request); },
              [=, this](const caf::error& error) {
                events_.publish(RequestFailed{name, services_.system.render(error)});
                stop(request);
              });
  }

  void stop(const Stop& request) {
    if (exit_status_) return;
    exit_status_ = request.exit_status;
    events_.publish(DaemonStopping{request.reason,
                                   request.exit_status == 0 ? Severity::info : Severity::error});
    for (Child& child : children_ | std::views::values) dismiss(child);
  }

  void go_on_stopping() {
    if (!children_.empty()) return;
    self_->quit();
    parts_.stopped(*exit_status_);
  }

  Promise<ReloadResult> reload() {
    auto promise = self_->make_response_promise<Promise<ReloadResult>>();
    Diagnostics read;
    const auto loaded = parts_.reload(*parts_.configuration, read);
    if (!loaded) {
      conclude(promise, read, {});
      return promise;
    }
    const auto configuration = on_own_port(*loaded);
    self_->request(sweep_, longest_request, Adopt{configuration})
        .then(
            [=, this](const ReloadResult& checked) {
              if (checked.accepted) put_in_force(loaded, configuration);
              conclude(promise, read, checked);
            },
            [=, this](const caf::error& error) {
              events_.publish(RequestFailed{name, services_.system.render(error)});
              conclude(promise, read, {});
            });
    return promise;
  }

  void conclude(Promise<ReloadResult> promise, Diagnostics all, const ReloadResult& checked) const {
    for (const Diagnostic& diagnostic : checked.diagnostics.all()) all.add(diagnostic);
    for (const Diagnostic& diagnostic : all.all()) events_.publish(FileDiagnostic{diagnostic});
    events_.publish(Reloaded{checked.accepted});
    promise.deliver(ReloadResult{checked.accepted, std::move(all)});
  }

  void put_in_force(std::shared_ptr<const Configuration> loaded,
                    const std::shared_ptr<const Configuration>& configuration) {
    parts_.configuration = std::move(loaded);
    services_.configuration = configuration;
    self_->send(services_.scheduler, Reconfigure{configuration});
    self_->send(keys_actor(stages_), Reconfigure{configuration});
    // The election may hand over at once, and the successor is to have the new policy.
    if (services_.replicator) self_->send(services_.replicator, Reconfigure{configuration});
    self_->send(stages_.election, Reconfigure{configuration});
    if (parts_.reconfigured) parts_.reconfigured(configuration);
  }

  Handle::pointer self_;
  DaemonParts parts_;
  Publisher events_;
  Services services_;
  /// Held only to be released here.
  std::shared_ptr<MadPort> port_;
  Guid port_guid_;
  Stages stages_;
  MulticastActor multicast_;
  HealthActor health_;
  SweepActor sweep_;
  std::map<caf::actor_id, Child> children_;
  std::deque<Instant> restarts_;
  SweepProgress sweep_progress_;
  /// The actors that were found stuck and have not ended since.
  std::set<caf::actor_id> stuck_;
  /// How many were found stuck since a sweep last came to its end.
  unsigned stuck_in_sweep_ = 0;
  bool handing_over_ = false;
  /// Set once the daemon is stopping.
  std::optional<int> exit_status_;
};

}  // namespace

SupervisorActor spawn_supervisor(caf::actor_system& system, DaemonParts parts) {
  return spawn_actor<Supervisor>(system, std::move(parts));
}

}  // namespace weft
