#include "actors/control_link.hpp"

#include <thread>

#include "actors/member_calls.hpp"
#include "actors/storage.hpp"
#include "core/services/sa/sa_state.hpp"

namespace weft {
namespace {

/// The routing actor answers only once it has worked out its routes.
constexpr std::chrono::seconds longest_inspection{60};
/// A master answers a change of partitions sooner.
constexpr std::chrono::milliseconds longest_call{9500};

class ActorLink final : public control::DaemonLink {
 public:
  ActorLink(caf::actor_system& system, SupervisorActor supervisor, HubActor hub, RunActors run)
      : system_(system),
        supervisor_(std::move(supervisor)),
        hub_(std::move(hub)),
        run_(std::move(run)) {
    try {
      const Children first = children();
      scheduler_ = first.scheduler;
      if (first.by_name.contains("replicator"))
        replicator_ = caf::actor_cast<ReplicatorActor>(first.by_name.at("replicator"));
    } catch (const control::NoAnswer&) {
      // The daemon has stopped already, which every later call will say.
      scheduler_ = nullptr;
    }
  }

  ~ActorLink() override {
    if (calls_) caf::anon_send_exit(calls_, caf::exit_reason::user_shutdown);
  }

  SweepState sweep_state() override { return ask<SweepState>(children().sweep, InspectSweep{}); }

  SchedulerState scheduler_state() override {
    return ask<SchedulerState>(children().scheduler, InspectScheduler{});
  }

  LinkHolds holds() override {
    return ask<LinksState>(children().stages.links(), InspectLinks{}).holds;
  }

  InstalledRoutes installed_routes() override {
    return ask<RoutingState>(children().stages.routing(), InspectRouting{}).installed;
  }

  FittedJobs jobs() override {
    return ask<JobsState>(children().stages.routing(), InspectJobs{}).jobs;
  }

  void change_jobs(ChangeJobs change) override {
    ask<Done>(children().stages.routing(), std::move(change));
  }

  Groups groups() override {
    const auto snapshot = ask<SaSnapshot>(children().stages.sa, TakeSaSnapshot{});
    return snapshot.state ? snapshot.state->groups : Groups{};
  }

  Managers managers() override {
    auto known = ask<Members>(children().stages.election, AskMembers{});
    return {known.is_clustered, std::move(known.members)};
  }

  void read_devices(std::shared_ptr<SmpJob> job) override {
    ask<Done>(keys_actor(children().stages), ReadDevices{std::move(job)});
  }

  StorageState storage() override { return children().storage->state(); }

  HealthState health(InspectHealth request) override {
    return ask<HealthState>(children().health, request);
  }

  SweepState sweep(bool full) override { return ask<SweepState>(children().sweep, SweepNow{full}); }

  TenantsEdited edit_tenants(EditTenants request) override {
    return ask<TenantsEdited>(children().stages.tenants(), std::move(request));
  }

  std::shared_ptr<const SubnetView> tenants_in_force() override {
    return ask<TenantsInForce>(children().stages.tenants(), InspectTenants{}).view;
  }

  void take_calls(control::CallHandler handler) override {
    if (replicator_) calls_ = spawn_member_calls(system_, replicator_, std::move(handler));
  }

  std::optional<std::string> call_member(Guid port, std::string text) override {
    if (!calls_) return std::nullopt;
    return ask<MemberAnswered>(calls_, CallMember{port, std::move(text)}, longest_call).text;
  }

  bool reload(Diagnostics& diagnostics) override {
    auto result = ask<ReloadResult>(supervisor_, Reload{});
    diagnostics = std::move(result.diagnostics);
    return result.accepted;
  }

  Handover hand_over(bool undo, bool persist) override {
    auto result = ask<HandedOver>(children().stages.election, HandOver{undo, persist});
    return {result.done, result.successor, std::move(result.text)};
  }

  void change_holds(ChangeHolds change) override {
    ask<Done>(children().stages.links(), std::move(change));
  }

  void route_afresh() override { ask<Done>(children().stages.routing(), RouteAfresh{}); }

  std::shared_ptr<const CablingReport> cabling(CheckCabling request) override {
    return ask<CablingChecked>(children().stages.cabling(), std::move(request)).report;
  }

  void accept_cabling(std::shared_ptr<const Cabling> cabling) override {
    ask<Done>(children().stages.cabling(), AcceptCabling{std::move(cabling)});
  }

  void publish(Event event) override {
    event.time = std::chrono::system_clock::now();
    event.source = "control";
    caf::anon_send(hub_, std::move(event));
  }

  void tap_mads(std::function<void(Event)> sink) override {
    if (scheduler_) caf::anon_send(scheduler_, TapMads{std::move(sink)});
  }

  void pause(Duration time) override {
    run_ ? run_([] { return false; }, time) : std::this_thread::sleep_for(time);
  }

 private:
  /// Asked for each time, since actors are restarted.
  Children children() { return ask<Children>(supervisor_, Inspect{}); }

  template <class Reply, class Actor, class Request>
  Reply ask(const Actor& actor, Request request, Duration patience = longest_inspection) {
    const caf::scoped_actor self(system_, true);
    std::optional<Reply> reply;
    auto pending = self->request(actor, patience, std::move(request));
    if (run_) run_([&] { return self->has_next_message(); }, patience);
    pending.receive([&](Reply& answer) { reply = std::move(answer); }, [](const caf::error&) {});
    if (!reply) throw control::NoAnswer("the daemon is stopping, or restarting a part; try again");
    return std::move(*reply);
  }

  caf::actor_system& system_;
  SupervisorActor supervisor_;
  HubActor hub_;
  RunActors run_;
  /// These are never restarted. The last two are null outside a cluster.
  SchedulerActor scheduler_;
  ReplicatorActor replicator_;
  MemberCallsActor calls_;
};

class SinkActor {
 public:
  using Handle = Subscriber;
  static constexpr const char* name = "tap";

  SinkActor(Handle::pointer /*self*/, control::EventSink sink) : sink_(std::move(sink)) {}

  Handle::behavior_type make_behavior() {
    return {[this](const EventBatch& batch) {
      sink_(batch.events, batch.lost);
      return Done{};
    }};
  }

 private:
  control::EventSink sink_;
};

}  // namespace

std::shared_ptr<control::DaemonLink> link_to_daemon(caf::actor_system& system,
                                                    SupervisorActor supervisor, HubActor hub,
                                                    RunActors run) {
  return std::make_shared<ActorLink>(system, std::move(supervisor), std::move(hub), std::move(run));
}

Subscriber spawn_event_sink(caf::actor_system& system, control::EventSink sink) {
  return spawn_actor<SinkActor>(system, std::move(sink));
}

}  // namespace weft
