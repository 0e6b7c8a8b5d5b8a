#include "actors/supervisor.hpp"

#include <deque>

#include "actors/addressing.hpp"
#include "actors/cache_folder.hpp"
#include "actors/discovery.hpp"
#include "actors/election.hpp"
#include "actors/link_manager.hpp"
#include "actors/mad_scheduler.hpp"
#include "actors/multicast.hpp"
#include "actors/qos.hpp"
#include "actors/replicator.hpp"
#include "actors/routing.hpp"
#include "actors/sa_responder.hpp"
#include "actors/sweep.hpp"
#include "config/cache_files.hpp"
#include "config/configuration.hpp"
#include "messages/events/daemon.hpp"

namespace weft {
namespace {

/// More restarts than this within the period stop the daemon.
constexpr std::size_t restart_budget = 5;
constexpr std::chrono::seconds restart_period{60};
constexpr std::chrono::seconds longest_handover{15};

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
  }

  Handle::behavior_type make_behavior() {
    self_->set_down_handler([this](const caf::down_msg& down) { on_down(down); });
    const PortKeys keys = CacheFolder(services_.configuration->options.files.cache_dir, events_)
                              .load("guid2mkey", parse_guid2mkey);
    services_.scheduler = watch(
        "scheduler",
        spawn_mad_scheduler(services_.system, parts_.hub, port_, services_.configuration, keys));
    if (parts_.members) {
      stages_.replicator = services_.replicator =
          watch("replicator", spawn_replicator(services_, std::move(parts_.members)));
    }
    stages_.election = watch("election", spawn_election(services_));
    start_missing();
    return {
        [this](const Stop& request) { request.hand_over ? hand_over(request) : stop(request); },
        [this](SweepBegan sweep) { generation_ = sweep.generation; },
        [this](Reload) { return reload(); },
        [this](Inspect) {
          return Children{stages_, sweep_, services_.scheduler};
        },
    };
  }

 private:
  struct Child {
    std::string_view name;
    caf::actor handle;
    /// It has been told to end.
    bool dismissed = false;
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
    start(stages_.addressing, "addressing", spawn_addressing);
    start(stages_.links, "links", spawn_link_manager);
    start(stages_.routing, "routing", spawn_routing);
    start(stages_.qos, "qos", spawn_qos);
    start(stages_.multicast, "multicast", spawn_multicast);
    start(stages_.sa, "sa", [this](const Services& services) {
      return spawn_sa_responder(services, stages_.multicast);
    });
    start(sweep_, "sweep",
          [this](const Services& services) { return spawn_sweep(services, self_, generation_); });
    self_->send(services_.scheduler,
                Listeners{stages_.sa, stages_.election, {sweep_, stages_.sa, stages_.election}});
    self_->send(stages_.election, Watch{sweep_, stages_.sa});
    self_->send(sweep_, stages_);
  }

  void on_down(const caf::down_msg& down) {
    const auto ended = children_.extract(down.source.id());
    if (!ended) return;
    if (ended.mapped().name == "scheduler") port_.reset();
    if (!ended.mapped().dismissed)
      on_failure(ended.mapped().name, services_.system.render(down.reason));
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
    // The SA and the multicast actor each hold a half of one state.
    if (child != "sa" && child != "multicast") return;
    for (Child& other : children_ | std::views::values) {
      if (other.name == "sa" || other.name == "multicast") dismiss(other);
    }
  }

  /// A second request does not wait for the handover that the first began.
  void hand_over(const Stop& request) {
    if (std::exchange(handing_over_, true)) return stop(request);
    self_->request(stages_.election, longest_handover, HandOver{})
        .then([=, this](const HandedOver&) { stop(request); },
              [=, this](const caf::error&) { stop(request); });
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
    self_->request(sweep_, caf::infinite, Adopt{configuration})
        .then(
            [=, this](const ReloadResult& checked) {
              if (checked.accepted) put_in_force(loaded, configuration);
              conclude(promise, read, checked);
            },
            [=, this](const caf::error&) { conclude(promise, read, {}); });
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
    self_->send(stages_.election, Reconfigure{configuration});
    if (stages_.replicator) self_->send(stages_.replicator, Reconfigure{configuration});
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
  SweepActor sweep_;
  std::map<caf::actor_id, Child> children_;
  std::deque<Instant> restarts_;
  Generation generation_ = 0;
  bool handing_over_ = false;
  /// Set once the daemon is stopping.
  std::optional<int> exit_status_;
};

}  // namespace

SupervisorActor spawn_supervisor(caf::actor_system& system, DaemonParts parts) {
  return spawn_actor<Supervisor>(system, std::move(parts));
}

}  // namespace weft
