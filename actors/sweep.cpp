#include "actors/sweep.hpp"

#include "actors/pipeline.hpp"
#include "config/validation.hpp"
#include "core/fabric/traps/trap_scope.hpp"
#include "core/sweep/agenda.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/fabric.hpp"
#include "messages/events/sweep.hpp"
#include "messages/inspection.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

/// Routes move back to what has returned once nothing more has for a while.
constexpr Duration rebalance_quiet = 1s;
constexpr Duration longest_rebalance_delay = 30s;
/// No trap can come while the SM's own link is down.
constexpr Duration own_link_poll = 500ms;
/// With `--once`, the retries without progress after which Weft gives up.
constexpr unsigned most_fruitless_retries = 5;

class Sweep {
 public:
  using Handle = SweepActor;
  static constexpr const char* name = "sweep";

  Sweep(Handle::pointer self, const Services& services, SupervisorActor supervisor, Generation last)
      : self_(self),
        events_(services.hub, name),
        supervisor_(std::move(supervisor)),
        configuration_(services.configuration),
        generation_(last),
        starting_(last == 0),
        afresh_(starting_ && configuration_->options.addresses.reassign_lids) {}

  Handle::behavior_type make_behavior() {
    return {
        [this](Stages& stages) {
          if (stages.multicast != stages_.multicast) sa_state_lost_.reset();
          stages_ = std::move(stages);
          start_over();
        },
        [this](Role role) { on_role(role); },
        [this](const Traps& batch) {
          for (const Trap& trap : batch.traps) on_trap(trap);
          advance();
        },
        [this](const Adopt& change) { return adopt(change.configuration); },
        [this](InspectSweep) { return state(); },
        [this](SweepNow request) { return sweep_now(request); },
        [this](Tick tick) {
          if (tick.which != ticks_) return;
          alarm_.reset();
          advance();
        },
    };
  }

 private:
  /// The sweep under way.
  struct Current {
    SweepOrder order;
    SweepContext context;
    Instant began;
    std::size_t smps = 0;
    ExplorationScope unfinished;
    std::vector<std::string> isolated;
    std::vector<NodeIndex> audited;
    unsigned open_audits = 0;
    bool tables_differ = false;
    std::shared_ptr<Pipeline> pipeline;
  };

  const SweepOptions& options() const { return configuration_->options.sweep; }

  void start_over() {
    current_.reset();
    settled_.reset();
    agenda_.add(Trigger::start, now(self_)).every_switch = Look::heavy;
    advance();
  }

  void on_role(Role role) {
    if (role.state == SmState::master && role.epoch == epoch_) return;
    if (role.state != SmState::master && role.state != SmState::discovering)
      return stand_down(role);
    enter_epoch(role.epoch);
    start_over();
  }

  /// The election says by itself when there is reason to explore again.
  void stand_down(Role role) {
    enter_epoch(not_master);
    current_.reset();
    agenda_.clear();
    shortfalls_.clear();
    told_missing_.clear();
    if (options().once && role.state != SmState::discovering)
      self_->send(supervisor_, Stop{"this SM is not the master"});
  }

  void enter_epoch(Epoch epoch) {
    if (std::exchange(epoch_, epoch) == epoch) return;
    if (std::exchange(view_, nullptr))
      self_->send(stages_.sa, PublishView{{generation_, not_master, configuration_}, nullptr});
    subnet_.reset();
    settled_.reset();
    sa_state_lost_.reset();
  }

  void on_trap(const Trap& trap) {
    const Notice& notice = trap.notice;
    const bool routine =
        notice.number == TrapNumber::link_state_change || notice.number == TrapNumber::local_change;
    TrapReceived event{
        raw(notice.number.value()), notice.issuer, {},
        describe(notice),           trap.repeats,  routine ? Severity::verbose : Severity::warning};
    if (const PortIndex port = subnet_ ? subnet_->lids.owner(notice.issuer) : no_port;
        port != no_port)
      event.node = Place::of_node(*subnet_->topology, subnet_->topology->port(port).node);
    events_.publish(std::move(event));

    ExplorationScope scope;
    widen_for_trap(scope, notice, subnet_.get());
    if (scope.empty() || epoch_ == not_master) return;
    if (options().sweep_on_trap) {
      agenda_.add(Trigger::trap, now(self_)).merge(scope);
    } else if (agenda_.has(Trigger::timer)) {
      agenda_.add(Trigger::timer, Instant::max()).merge(scope);
    }
  }

  ReloadResult adopt(const std::shared_ptr<const Configuration>& configuration) {
    ReloadResult result;
    if (topology_) result.diagnostics = validate_against_fabric(*configuration, *topology_);
    result.accepted = !result.diagnostics.has_errors();
    if (!result.accepted) return result;
    configuration_ = configuration;
    agenda_.cancel(Trigger::timer);
    // A sweep under way keeps the files that it began with, and may yet make this SM master.
    if (epoch_ != not_master || current_)
      agenda_.add(Trigger::reload, now(self_)).every_switch = Look::heavy;
    advance();
    return result;
  }

  SweepState state() const {
    return {configuration_, epoch_,  generation_, current_.has_value(),
            topology_,      subnet_, view_,       told_missing_};
  }

  /// The answer is the state from before that sweep.
  SweepState sweep_now(SweepNow request) {
    SweepState before = state();
    if (epoch_ == not_master) return before;
    ExplorationScope& scope = agenda_.add(Trigger::command, now(self_));
    if (request.full) scope.every_switch = Look::heavy;
    agenda_.add(Trigger::rebalance, now(self_));
    advance();
    return before;
  }

  /// Starts the sweep that is due, or sets the alarm for the next.
  void advance() {
    if (current_ || !stages_.discovery) return;
    const Instant time = now(self_);
    if (epoch_ != not_master && options().sweep_interval > 0s)
      agenda_.add(Trigger::timer, time + options().sweep_interval);
    if (auto order = agenda_.take(time)) return begin(std::move(*order));
    const auto due = agenda_.next_due();
    if (!due || (alarm_ && *alarm_ <= *due)) return;
    alarm_ = due;
    self_->delayed_send(Handle(self_), *due - time, Tick{++ticks_});
  }

  void begin(SweepOrder order) {
    current_ = Current{std::move(order), {++generation_, epoch_, configuration_}, now(self_)};
    self_->send(supervisor_, SweepBegan{generation_});
    events_.set_generation(generation_);
    events_.publish(SweepStarted{std::string(to_string(*current_->order.triggers.begin()))});
    ExplorationScope scope = current_->order.scope;
    if (epoch_ == not_master) scope.every_switch = Look::heavy;
    if (current_->order.has(Trigger::timer)) {
      scope.every_switch =
          std::max(scope.every_switch, options().force_heavy_sweep ? Look::heavy : Look::light);
      if (view_) current_->audited = next_to_audit(view_->topology(), last_audited_);
      for (const NodeIndex node : current_->audited)
        scope.add_switch(view_->topology().node(node).guid(), Look::heavy);
    }
    if (!stages_.replicator || !current_->order.has(Trigger::start))
      return explore(std::move(scope), false, &Sweep::elect);
    ask<Recalled>(stages_.replicator, Recall{generation_},
                  [this, scope](const Recalled& last) mutable {
                    if (last.topology) {
                      topology_ = last.topology;
                      on_trust_ = true;
                      scope.every_switch = Look::light;
                    }
                    explore(std::move(scope), false, &Sweep::elect);
                  });
  }

  /// Sends a request whose answer counts only while the same sweep is under way.
  template <class Reply, class Actor, class Request, class Next>
  void ask(const Actor& actor, Request request, Next next) {
    self_->request(actor, caf::infinite, std::move(request))
        .then([this, next, generation = generation_](Reply& reply) mutable {
          if (current_ && generation == generation_) next(reply);
        });
  }

  void explore(ExplorationScope scope, bool trusts_init, void (Sweep::*next)()) {
    Discover request{current_->context, topology_, std::move(scope), trusts_init,
                     subnet_ ? subnet_->lids.top() : no_lid};
    ask<Discovered>(stages_.discovery, std::move(request),
                    [this, next, began = now(self_)](Discovered& found) {
                      const std::chrono::duration<double> took = now(self_) - began;
                      events_.publish(StageEnded{"discovery", took.count(), found.smps});
                      topology_ = found.topology;
                      current_->smps += found.smps;
                      current_->unfinished = std::move(found.unfinished);
                      current_->isolated = std::move(found.isolated);
                      if (own_link_is_up()) std::invoke(next, this);
                    });
  }

  /// Otherwise it ends the sweep. Nothing is forgotten, since the fabric runs on without its SM.
  bool own_link_is_up() {
    const PortIndex own = topology_ ? topology_->sm_port() : no_port;
    if (own != no_port &&
        (topology_->node_of(own).is_switch() || topology_->port(own).peer != no_port))
      return true;
    if (own == no_port) {
      current_->isolated = {"the SM's own port does not answer"};
    } else if (current_->isolated.empty()) {
      current_->isolated = {
          fmt::format("the SM's own link is down, at {}", topology_->port_name(own))};
    }
    if (own != no_port) self_->send(stages_.election, CutOff{});
    agenda_.add(Trigger::retry, now(self_) + own_link_poll).every_switch = Look::light;
    shortfalls_.clear();
    end(false);
    return false;
  }

  void elect() {
    if (std::exchange(starting_, false)) {
      const Diagnostics found = validate_against_fabric(*configuration_, *topology_);
      for (const Diagnostic& diagnostic : found.all()) events_.publish(FileDiagnostic{diagnostic});
      if (found.has_errors())
        return self_->send(supervisor_, Stop{"the configuration does not fit the fabric", 1});
    }
    self_->request(stages_.election, caf::infinite, Elect{generation_, topology_})
        .then([this, generation = generation_](Role role) {
          // The answer to an abandoned sweep may be the only word of a change.
          if (!current_ || generation != generation_) return on_role(role);
          if (role.state != SmState::master) return stand_down(role);
          if (role.epoch == current_->context.epoch) return decide();
          // Only now may the switches' notes of change be cleared.
          enter_epoch(current_->context.epoch = role.epoch);
          ExplorationScope scope = current_->unfinished;
          scope.every_switch = Look::light;
          explore(std::move(scope), true, &Sweep::decide);
        });
  }

  void decide() {
    const SweepOrder& order = current_->order;
    if (topology_ != settled_ || order.has(Trigger::reload) || order.has(Trigger::rebalance) ||
        order.has(Trigger::release) || (refused_ && order.has(Trigger::timer)))
      return program();
    if (current_->audited.empty() || refused_) return end(false);
    current_->open_audits = 3;
    const Audit request{current_->context, view_, current_->audited};
    const auto on_audited = [this](const Audited& audited) {
      current_->tables_differ |= audited.differs;
      if (--current_->open_audits == 0) current_->tables_differ ? program() : end(false);
    };
    ask<Audited>(stages_.addressing, request, on_audited);
    ask<Audited>(stages_.routing, request, on_audited);
    ask<Audited>(stages_.qos, request, on_audited);
  }

  void program() {
    settled_.reset();
    current_->pipeline = std::make_shared<Pipeline>(
        self_, events_, stages_,
        Pipeline::Terms{current_->context, topology_, afresh_,
                        current_->order.has(Trigger::rebalance), sa_state_lost_},
        [this](const Pipeline::Outcome& outcome) { on_programmed(outcome); });
    current_->pipeline->start();
  }

  void on_programmed(const Pipeline::Outcome& outcome) {
    const Instant time = now(self_);
    const auto& failures = outcome.report.failures;
    current_->smps += outcome.report.gets + outcome.report.sets;
    sa_state_lost_ = outcome.sa_state_lost;
    refused_ = !outcome.view && !outcome.deferred;
    if (outcome.view) view_ = outcome.view;
    if (outcome.subnet) {
      subnet_ = outcome.subnet;
      topology_ = subnet_->topology;
      afresh_ = false;
    }
    shortfalls_ = refused_ ? std::vector<std::string>() : find_shortfalls(*subnet_, failures);
    if (failures.empty() && shortfalls_.empty()) settled_ = topology_;
    shortfalls_.insert(shortfalls_.begin(), outcome.refusals.begin(), outcome.refusals.end());

    for (const SmpFailure& failure : failures)
      current_->unfinished.add_port(*topology_, failure.port);
    if (stages_.replicator) {
      self_->send(stages_.replicator, EndWrites{current_->context, topology_,
                                                outcome.view ? outcome.view->routes : nullptr,
                                                outcome.view && settled_, outcome.registered});
    }
    // The SA is answering by now, so there is time to read what was taken from the last master.
    if (std::exchange(on_trust_, false) || outcome.on_trust) {
      settled_.reset();
      agenda_.add(Trigger::retry, time).every_switch = Look::heavy;
    }
    if (outcome.next_release) agenda_.add(Trigger::release, *outcome.next_release);
    if (outcome.deferred) {
      agenda_.add(Trigger::rebalance, time);
    } else if (outcome.unbalanced) {
      agenda_.postpone(Trigger::rebalance, time + rebalance_quiet, longest_rebalance_delay);
    }
    end(true);
  }

  void end(bool programmed) {
    const Current ended = *std::exchange(current_, std::nullopt);
    std::vector<std::string> missing = shortfalls_;
    missing.insert(missing.end(), ended.isolated.begin(), ended.isolated.end());
    if (missing.empty() && (programmed || !told_missing_.empty())) {
      const std::chrono::duration<double> took = now(self_) - ended.began;
      events_.publish(SubnetUp{Census::of(*topology_), took.count(), ended.smps});
    } else if (missing != told_missing_) {
      const auto shown = missing | std::views::take(SubnetNotUp::most_causes);
      events_.publish(SubnetNotUp{{shown.begin(), shown.end()}, missing.size()});
    }
    told_missing_ = missing;

    // What has just changed may be what the rest was waiting for.
    if (programmed && !ended.order.has(Trigger::retry)) backoff_.reset();
    const ExplorationScope& left = ended.unfinished;
    if (!left.empty() || (topology_ != settled_ && !agenda_.has(Trigger::retry))) {
      const Duration wait = backoff_.next(left.switches.size() + missing.size());
      agenda_.add(Trigger::retry, now(self_) + wait).merge(left);
    } else if (!agenda_.has(Trigger::retry)) {
      backoff_.reset();
    }
    const bool over = missing.empty()
                          ? !agenda_.has(Trigger::rebalance)
                          : left.empty() || backoff_.fruitless() >= most_fruitless_retries;
    if (options().once && over)
      return self_->send(supervisor_, Stop{"the one sweep is over", missing.empty() ? 0 : 1});
    advance();
  }

  Handle::pointer self_;
  Publisher events_;
  SupervisorActor supervisor_;
  Stages stages_;
  std::shared_ptr<const Configuration> configuration_;
  Generation generation_;
  Epoch epoch_ = not_master;
  /// The configuration has yet to be checked against the fabric.
  bool starting_;
  bool afresh_;
  /// The topology began as the last master's, and has not been read in full.
  bool on_trust_ = false;

  Agenda agenda_;
  Backoff backoff_;
  std::optional<Current> current_;
  std::optional<Instant> alarm_;
  std::uint64_t ticks_ = 0;
  Guid last_audited_{};

  /// The latest that is known of the fabric, and the last state of it that left nothing to do.
  std::shared_ptr<const Topology> topology_;
  std::shared_ptr<const Topology> settled_;
  std::shared_ptr<const Subnet> subnet_;
  std::shared_ptr<const SubnetView> view_;
  std::optional<Generation> sa_state_lost_;
  /// The fabric could not be addressed or routed. That is tried again on a change and the timer.
  bool refused_ = false;
  std::vector<std::string> shortfalls_;
  std::vector<std::string> told_missing_;
};

}  // namespace

SweepActor spawn_sweep(const Services& services, SupervisorActor supervisor, Generation last) {
  return spawn_actor<Sweep>(services.system, services, std::move(supervisor), last);
}

}  // namespace weft
