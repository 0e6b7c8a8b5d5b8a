#include "actors/sweep.hpp"

#include "config/loader.hpp"
#include "config/validation.hpp"
#include "core/cluster/replication/takeover_state.hpp"
#include "core/fabric/traps/trap_scope.hpp"
#include "core/stages/partitions/pkey_tables.hpp"
#include "core/stages/partitions/tenants.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/fabric.hpp"
#include "messages/events/sweep.hpp"
#include "messages/inspection.hpp"

namespace weft {
namespace {

class Sweep {
 public:
  using Handle = SweepActor;
  static constexpr const char* name = "sweep";

  Sweep(Handle::pointer self, const Services& services, SupervisorActor supervisor, Generation last)
      : self_(self),
        events_(services.hub, name),
        supervisor_(std::move(supervisor)),
        replicator_(services.replicator),
        configuration_(services.configuration),
        is_checked_(last > 0),
        sweeper_(rules(), last, last == 0 && configuration_->options.addresses.reassign_lids) {}

  Handle::behavior_type make_behavior() {
    return {
        [this](Stages& stages) {
          if (stages.sa != stages_.sa) sweeper_.sa_restarted();
          stages_ = std::move(stages);
          sweeper_.start_over(now(self_));
          act();
        },
        [this](const Announcement& news) { follow(news); },
        [this](const Traps& batch) {
          for (const Trap& trap : batch.traps) on_trap(trap);
          act();
        },
        [this](Discovered& done) {
          if (!is_current(done.generation)) return;
          tell_end("discovery", done.found.smps);
          sweeper_.explored(std::move(done.found), now(self_));
          act();
        },
        [this](const StageDone& done) { on_stage_done(done); },
        [this](TenantsChanged) {
          sweeper_.tenants_changed(now(self_));
          act();
        },
        [this](const Adopt& change) { return adopt(change.configuration); },
        [this](InspectSweep) { return state(); },
        [this](SweepNow request) {
          SweepState before = state();
          sweeper_.commanded(request.full, now(self_));
          act();
          return before;
        },
        [this](Tick tick) {
          if (tick.which != ticks_) return;
          alarm_.reset();
          act();
        },
    };
  }

 private:
  SweepRules rules() const {
    const SweepOptions& options = configuration_->options.sweep;
    return {options.sweep_interval, options.sweep_on_trap, options.force_heavy_sweep, options.once,
            replicator_ != nullptr};
  }

  SweepState state() const {
    const bool inherits = sweeper_.epoch() != not_master && in_force_;
    return {inherits ? in_force_ : configuration_,
            sweeper_.epoch(),
            sweeper_.generation(),
            sweeper_.phase() != SweepPhase::idle,
            sweeper_.topology(),
            sweeper_.subnet(),
            sweeper_.view(),
            sweeper_.missing()};
  }

  bool is_current(Generation generation) const {
    return generation == sweeper_.generation() && sweeper_.phase() != SweepPhase::idle;
  }

  /// While the election decides, only its verdict counts.
  void follow(const Announcement& news) {
    const bool electing = sweeper_.phase() == SweepPhase::electing;
    if (!transitions_) transitions_ = news.transitions;
    if (electing && news.decided != sweeper_.generation()) return;
    const bool changed = std::exchange(transitions_, news.transitions) != news.transitions;
    if (electing) sweeper_.elected(news.role, news.epoch, now(self_));
    if (changed && (!electing || news.role == SmState::discovering))
      sweeper_.role_changed(news.role, news.epoch, now(self_));
    act();
  }

  void on_trap(const Trap& trap) {
    const Notice& notice = trap.notice;
    const Subnet* const subnet = sweeper_.subnet().get();
    const bool routine =
        notice.number == TrapNumber::link_state_change || notice.number == TrapNumber::local_change;
    TrapReceived event{
        raw(notice.number.value()), notice.issuer, {},
        describe(notice),           trap.repeats,  routine ? Severity::verbose : Severity::warning};
    if (const PortIndex port = subnet != nullptr ? subnet->lids.owner(notice.issuer) : no_port;
        port != no_port)
      event.node = Place::of_node(*subnet->topology, subnet->topology->port(port).node);
    events_.publish(std::move(event));

    ExplorationScope scope;
    widen_for_trap(scope, notice, subnet);
    sweeper_.trap_received(scope, now(self_));
    if (announces_sm(notice) && subnet != nullptr && notice.issuer.value() != subnet->sm_lid())
      sweeper_.sm_appeared(now(self_));
  }

  ReloadResult adopt(const std::shared_ptr<const Configuration>& configuration) {
    ReloadResult result;
    if (const auto& topology = sweeper_.topology())
      result.diagnostics = validate_against_fabric(*configuration, *topology);
    // What is in force may be the last master's, of which the files know nothing.
    refuse_to_open_partitions(*state().configuration, *configuration, result.diagnostics);
    if (const auto& view = sweeper_.view())
      check_against_tenants(*configuration->partitions, view->pkeys->config(), result.diagnostics);
    result.accepted = !result.diagnostics.has_errors();
    if (!result.accepted) return result;
    configuration_ = configuration;
    in_force_.reset();
    sweeper_.reloaded(rules(), now(self_));
    act();
    return result;
  }

  void on_stage_done(const StageDone& done) {
    if (!is_current(done.generation)) return;
    if (done.result.is_fatal) return self_->send(supervisor_, Stop{done.result.refusal, 1});
    if (sweeper_.phase() == SweepPhase::programming ||
        sweeper_.phase() == SweepPhase::repartitioning)
      tell_end(done.stage, done.result.report.gets + done.result.report.sets);
    sweeper_.stage_ended(done.stage, done.result, now(self_));
    act();
  }

  void tell_end(std::string_view stage, std::size_t smps) {
    const std::chrono::duration<double> took = now(self_) - began_[stage];
    events_.publish(StageEnded{std::string(stage), took.count(), smps});
  }

  /// Carries out what the sweeper wants after any input.
  void act() {
    if (!stages_.discovery) return;
    for (sweep_step::Any& step : sweeper_.take_steps(now(self_)))
      std::visit([this](auto& each) { take(each); }, step);
    tell_progress();
    const auto due = sweeper_.deadline();
    if (!due || (alarm_ && *alarm_ <= *due)) return;
    alarm_ = due;
    self_->delayed_send(Handle(self_), std::max(*due - now(self_), Duration{}), Tick{++ticks_});
  }

  void tell_progress() {
    SweepProgress progress{sweeper_.generation(), sweeper_.phase() == SweepPhase::idle};
    if (sweeper_.phase() == SweepPhase::exploring || sweeper_.phase() == SweepPhase::claiming)
      progress.awaited["discovery"] = "discovery";
    for (const StageRow* stage : sweeper_.running_stages())
      progress.awaited[stage->actor] = stage->name;
    if (const auto& topology = sweeper_.topology()) {
      progress.nodes = topology->nodes().size();
      progress.switches = topology->switches().size();
    }
    if (std::exchange(progress_, progress) != progress) self_->send(supervisor_, progress);
  }

  /// Sends a request whose answer counts only while the same sweep is under way.
  template <class Reply, class Actor, class Request, class Next>
  void ask(const Actor& actor, Request request, const Next& next) {
    const Generation generation = context_.generation;
    self_->request(actor, longest_request, std::move(request))
        .then(
            [this, next, generation](Reply& reply) {
              if (is_current(generation)) next(reply);
            },
            [this, generation](const caf::error& error) {
              if (!is_current(generation)) return;
              events_.publish(RequestFailed{name, self_->system().render(error)});
              sweeper_.start_over(now(self_));
              act();
            });
  }

  void take(const sweep_step::Begin& sweep) {
    context_ = {sweep.generation, not_master, configuration_};
    began_with_ = configuration_;
    events_.set_generation(sweep.generation);
    events_.publish(SweepStarted{std::string(to_string(sweep.cause))});
  }

  void take(const sweep_step::Repartition& pass) {
    context_ = {pass.generation, pass.epoch, state().configuration};
    events_.set_generation(pass.generation);
  }

  void take(sweep_step::Recall /*step*/) {
    ask<Recalled>(replicator_, Recall{context_.generation}, [this](const Recalled& last) {
      sweeper_.recalled(last.topology);
      act();
    });
  }

  void take(sweep_step::Explore& order) {
    context_.epoch = order.epoch;
    began_["discovery"] = now(self_);
    self_->send(stages_.discovery, Discover{context_, std::move(order), Handle(self_)});
  }

  void take(const sweep_step::Elect& step) {
    if (!std::exchange(is_checked_, true)) {
      const Diagnostics found = validate_against_fabric(*configuration_, *step.topology);
      for (const Diagnostic& diagnostic : found.all()) events_.publish(FileDiagnostic{diagnostic});
      if (found.has_errors())
        return self_->send(supervisor_, Stop{"the configuration does not fit the fabric", 1});
    }
    self_->send(stages_.election, Elect{context_.generation, step.topology});
  }

  void take(sweep_step::CutOff /*step*/) { self_->send(stages_.election, CutOff{}); }

  void take(const sweep_step::Intrusion& sign) {
    events_.publish(AnotherSmHasWritten{Place::of_port(*sign.topology, sign.port),
                                        sign.topology->port(sign.port).info.master_sm_lid});
  }

  void take(sweep_step::Run& step) {
    context_.takeover = step.data.takeover;
    began_[step.stage->name] = now(self_);
    RunStage request{step.stage->name, context_, std::move(step.data), Handle(self_),
                     stages_.discovery};
    if (step.stage->actor != name)
      return self_->send(stages_.actors.at(step.stage->actor), std::move(request));
    request.stage == "replication" ? begin_writes(request) : publish(request);
  }

  void begin_writes(const RunStage& request) {
    // A sweep that programs again after its audit has the inherited files in its context.
    context_.configuration = began_with_;
    ask<Inherited>(replicator_,
                   BeginWrites{context_, request.data.topology, !request.data.sa_state_lost},
                   [this, request](const Inherited& inherited) {
                     context_.configuration = inherited.configuration;
                     if (began_with_ == configuration_) in_force_ = inherited.configuration;
                     request.answer({.output = [takeover = inherited.takeover](SweepData& data) {
                       data.takeover = takeover;
                       data.on_trust = takeover && takeover->is_intact;
                     }});
                   });
  }

  /// The election answers once the view is in every subscriber's mailbox.
  void publish(const RunStage& request) {
    const auto view = std::make_shared<const SubnetView>(request.data.view);
    ask<Done>(stages_.election, PublishView{context_, view, !request.data.owes_reregistration},
              [this, request, view](Done) {
                if (view->tables_are_unread) events_.publish(SaAnswersEarly{});
                request.answer({.output = [view](SweepData& data) { data.published = view; }});
              });
  }

  void take(const sweep_step::Conclude& end) {
    const SweepData& data = end.data;
    if (data.is_registered())
      caf::anon_send(stages_.election, PublishView{context_, data.published, true});
    if (!replicator_) return;
    self_->send(replicator_,
                EndWrites{context_, data.view.subnet ? data.view.subnet->topology : data.topology,
                          data.published ? data.published->routes : nullptr, end.settled,
                          data.is_registered()});
  }

  void take(const sweep_step::Up& up) {
    events_.publish(SubnetUp{up.census, std::chrono::duration<double>(up.took).count(), up.smps});
  }

  void take(const sweep_step::NotUp& verdict) {
    const auto shown = verdict.missing | std::views::take(SubnetNotUp::most_causes);
    events_.publish(SubnetNotUp{{shown.begin(), shown.end()}, verdict.missing.size()});
  }

  void take(const sweep_step::Exit& exit) {
    self_->send(supervisor_, Stop{exit.reason, exit.status});
  }

  Handle::pointer self_;
  Publisher events_;
  SupervisorActor supervisor_;
  /// Null outside a cluster.
  ReplicatorActor replicator_;
  Stages stages_;
  std::shared_ptr<const Configuration> configuration_;
  /// What `configuration_` was when the last sweep began.
  std::shared_ptr<const Configuration> began_with_;
  /// In a cluster, what the last sweep made of it. See `Inherited`.
  std::shared_ptr<const Configuration> in_force_;
  /// The configuration has been checked against the fabric.
  bool is_checked_;
  Sweeper sweeper_;
  /// That of the sweep under way.
  SweepContext context_;
  std::map<std::string_view, Instant> began_;
  SweepProgress progress_;
  /// See `Announcement`. Empty before the first.
  std::optional<std::uint64_t> transitions_;
  std::optional<Instant> alarm_;
  std::uint64_t ticks_ = 0;
};

}  // namespace

SweepActor spawn_sweep(const Services& services, SupervisorActor supervisor, Generation last) {
  return spawn_actor<Sweep>(services.system, services, std::move(supervisor), last);
}

}  // namespace weft
