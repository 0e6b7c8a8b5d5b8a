#include "core/sweep/sweeper.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/stages/links/reregistration.hpp"
#include "core/sweep/early_answers.hpp"

namespace weft {
namespace {

/// Routes move back to what has returned once nothing more has for a while.
constexpr std::chrono::seconds rebalance_quiet{1};
constexpr std::chrono::seconds longest_rebalance_delay{30};
/// No trap can come while the SM's own link is down.
constexpr std::chrono::milliseconds own_link_poll{500};
/// With `--once`, the retries without progress after which Weft gives up.
constexpr unsigned most_fruitless_retries = 5;

}  // namespace

Sweeper::Sweeper(SweepRules rules, Generation last, bool afresh)
    : rules_(rules), generation_(last), afresh_(afresh) {}

void Sweeper::start_over(Instant now) {
  phase_ = SweepPhase::idle;
  current_ = {};
  settled_.reset();
  agenda_.add(Trigger::start, now).every_switch = Look::heavy;
}

void Sweeper::role_changed(SmState state, Epoch epoch, Instant now) {
  if (state == SmState::master && epoch == epoch_) return;
  if (state != SmState::master && state != SmState::discovering) return stand_down(state);
  enter_epoch(epoch);
  start_over(now);
}

/// The election says by itself when there is reason to explore again.
void Sweeper::stand_down(SmState state) {
  enter_epoch(not_master);
  phase_ = SweepPhase::idle;
  current_ = {};
  agenda_.clear();
  shortfalls_.clear();
  missing_.clear();
  if (rules_.once && state != SmState::discovering)
    steps_.emplace_back(sweep_step::Exit{"this SM is not the master", 0});
}

void Sweeper::enter_epoch(Epoch epoch) {
  if (std::exchange(epoch_, epoch) == epoch) return;
  view_.reset();
  registered_view_.reset();
  subnet_.reset();
  settled_.reset();
  sa_state_lost_.reset();
  watch_ = {};
  distrusts_tables_ = owes_audit_ = false;
  // A member of a cluster has a quicker way: the last master's state.
  owes_early_answers_ = !rules_.is_clustered && !rules_.once && !afresh_;
  first_half_.reset();
}

void Sweeper::trap_received(const ExplorationScope& scope, Instant now) {
  if (scope.empty() || epoch_ == not_master) return;
  if (rules_.sweep_on_trap) {
    agenda_.add(Trigger::trap, now).merge(scope);
    interrupt_full_audit(now);
  } else if (agenda_.has(Trigger::timer)) {
    agenda_.add(Trigger::timer, Instant::max()).merge(scope);
  }
}

/// Reading a large fabric takes long, and must keep no repair and no tenant waiting. It starts
/// again after that, and what it has found so far is written.
void Sweeper::interrupt_full_audit(Instant now) {
  if (phase_ != SweepPhase::auditing || !current_.audits_all) return;
  owes_audit_ = true;
  settled_.reset();
  end(now);
}

void Sweeper::sm_appeared(Instant now) {
  if (epoch_ != not_master && rules_.sweep_on_trap)
    agenda_.add(Trigger::watch, now + watch_.start());
}

void Sweeper::reloaded(SweepRules rules, Instant now) {
  rules_ = rules;
  agenda_.cancel(Trigger::timer);
  // A sweep under way keeps the files that it began with, and may yet make this SM master.
  if (epoch_ != not_master || phase_ != SweepPhase::idle)
    agenda_.add(Trigger::reload, now).every_switch = Look::light;
}

void Sweeper::commanded(bool full, Instant now) {
  ExplorationScope& scope = agenda_.add(Trigger::command, now);
  if (full) scope.every_switch = Look::heavy;
  if (epoch_ != not_master) agenda_.add(Trigger::rebalance, now);
}

std::vector<sweep_step::Any> Sweeper::take_steps(Instant now) {
  const bool exits = !steps_.empty() && std::holds_alternative<sweep_step::Exit>(steps_.back());
  if (phase_ == SweepPhase::idle && !exits) {
    if (epoch_ != not_master && rules_.interval > Duration{})
      agenda_.add(Trigger::timer, now + rules_.interval);
    if (auto order = agenda_.take(now)) begin(std::move(*order), now);
  }
  return std::exchange(steps_, {});
}

std::optional<Instant> Sweeper::deadline() const {
  return phase_ == SweepPhase::idle ? agenda_.next_due() : std::nullopt;
}

std::vector<const StageRow*> Sweeper::running_stages() const {
  return current_.pipeline ? current_.pipeline->running() : std::vector<const StageRow*>();
}

void Sweeper::begin(SweepOrder order, Instant now) {
  if (begins_repartition(order, now)) return;
  current_ = {std::move(order), now};
  steps_.emplace_back(sweep_step::Begin{++generation_, *current_.order.triggers.begin()});
  ExplorationScope& scope = current_.order.scope;
  if (epoch_ == not_master) scope.every_switch = Look::heavy;
  if (current_.order.has(Trigger::reload) && !view_) scope.every_switch = Look::heavy;
  if (scope.every_switch != Look::heavy) {
    current_.reloads_early = current_.order.has(Trigger::reload);
  } else if (view_ &&
             (current_.order.has(Trigger::reload) || current_.order.has(Trigger::command))) {
    owes_audit_ = true;
    retries_refusals_ |= current_.order.has(Trigger::command);
  }
  if (current_.order.has(Trigger::watch) && view_) {
    scope.end_ports.insert(topology_->port(topology_->sm_port()).guid);
    owes_audit_ |= watch_.is_confirmed();
    if (const auto wait = watch_.look()) agenda_.add(Trigger::watch, now + *wait);
  }
  if (current_.order.has(Trigger::timer)) {
    scope.every_switch =
        std::max(scope.every_switch, rules_.force_heavy_sweep ? Look::heavy : Look::light);
    if (view_) current_.audited = next_to_audit(view_->topology(), last_audited_);
    for (const NodeIndex node : current_.audited)
      scope.add_switch(view_->topology().node(node).guid(), Look::heavy);
  }
  if (!rules_.is_clustered || !current_.order.has(Trigger::start))
    return explore(SweepPhase::exploring, scope);
  phase_ = SweepPhase::recalling;
  steps_.emplace_back(sweep_step::Recall{});
}

void Sweeper::recalled(std::shared_ptr<const Topology> topology) {
  if (phase_ != SweepPhase::recalling) return;
  if (topology) {
    topology_ = std::move(topology);
    tables_ = Tables::inherited;
    current_.order.scope.every_switch = Look::light;
  }
  explore(SweepPhase::exploring, current_.order.scope);
}

void Sweeper::explore(SweepPhase phase, ExplorationScope scope) {
  phase_ = phase;
  steps_.emplace_back(sweep_step::Explore{epoch_, topology_, std::move(scope),
                                          phase == SweepPhase::claiming,
                                          subnet_ ? subnet_->lids.top() : no_lid, drains_});
}

void Sweeper::explored(Explored found, Instant now) {
  if (phase_ != SweepPhase::exploring && phase_ != SweepPhase::claiming) return;
  const auto before = std::exchange(topology_, std::move(found.topology));
  current_.smps += found.smps;
  if (epoch_ == not_master && current_.order.triggers == std::set{Trigger::command}) {
    phase_ = SweepPhase::idle;
    current_ = {};
    return;
  }
  current_.unfinished = std::move(found.unfinished);
  current_.isolated = std::move(found.isolated);
  if (!own_link_is_up()) return end_cut_off(now);
  if (phase_ == SweepPhase::claiming) return decide(now);
  if (view_ && before != topology_ && looks_again_after_intrusion(*before, now)) return;
  // What a failing cable has hidden may be the members that hold the state which this one lacks.
  if (rules_.is_clustered && epoch_ == not_master && tables_ != Tables::inherited &&
      !current_.unfinished.empty() && !std::exchange(current_.has_explored_again, true))
    return explore(SweepPhase::exploring, current_.unfinished);
  phase_ = SweepPhase::electing;
  steps_.emplace_back(sweep_step::Elect{topology_});
}

bool Sweeper::looks_again_after_intrusion(const Topology& before, Instant now) {
  const PortIndex port = find_taken_port(before, *topology_);
  if (port == no_port || std::exchange(distrusts_tables_, true)) return false;
  steps_.emplace_back(sweep_step::Intrusion{topology_, port});
  agenda_.add(Trigger::watch, now + watch_.confirm());
  ExplorationScope& scope = current_.order.scope;
  if (std::exchange(scope.every_switch, Look::heavy) == Look::heavy) return false;
  explore(SweepPhase::exploring, scope);
  return true;
}

bool Sweeper::own_link_is_up() const {
  const PortIndex own = topology_ ? topology_->sm_port() : no_port;
  return own != no_port &&
         (topology_->node_of(own).is_switch() || topology_->port(own).peer != no_port);
}

/// Nothing is forgotten, since the fabric runs on without its SM.
void Sweeper::end_cut_off(Instant now) {
  const PortIndex own = topology_ ? topology_->sm_port() : no_port;
  if (own == no_port) {
    current_.isolated = {"the SM's own port does not answer; if it has an M_Key, set m_key to it"};
  } else if (current_.isolated.empty()) {
    current_.isolated = {
        fmt::format("the SM's own link is down, at {}", topology_->port_name(own))};
  }
  if (own != no_port) steps_.emplace_back(sweep_step::CutOff{});
  agenda_.add(Trigger::retry, now + own_link_poll).every_switch = Look::light;
  // New files or partitions are then written in full when the link returns.
  if (current_.order.has(Trigger::reload) || current_.order.has(Trigger::partitions))
    settled_.reset();
  shortfalls_.clear();
  end(now);
}

void Sweeper::elected(SmState state, Epoch epoch, Instant now) {
  if (phase_ != SweepPhase::electing) return;
  if (state != SmState::master) return stand_down(state);
  if (epoch == epoch_) return decide(now);
  enter_epoch(epoch);
  ExplorationScope scope = current_.unfinished;
  scope.every_switch = Look::light;
  explore(SweepPhase::claiming, std::move(scope));
}

void Sweeper::decide(Instant now) {
  const SweepOrder& order = current_.order;
  const bool refused = tables_ == Tables::refused;
  if (order.has(Trigger::partitions)) return program(now);
  if (topology_ != settled_ || order.has(Trigger::reload) || order.has(Trigger::rebalance) ||
      order.has(Trigger::release) || (refused && order.has(Trigger::timer)))
    return program(now);
  if ((current_.audited.empty() && !owes_audit_) || refused) return end(now);
  audit(now);
}

void Sweeper::audit(Instant now) {
  phase_ = SweepPhase::auditing;
  current_.audits_all = std::exchange(owes_audit_, false);
  const auto nodes = view_->topology().node_indices();
  if (current_.audits_all) current_.audited.assign(nodes.begin(), nodes.end());
  SweepData data{.topology = topology_, .audited = current_.audited, .view = *view_};
  data.view.generation = generation_;
  current_.pipeline.emplace(std::move(data));
  run_stages(now);
}

void Sweeper::program(Instant now) {
  const auto is_routine = [](Trigger trigger) {
    return trigger == Trigger::trap || trigger == Trigger::timer || trigger == Trigger::retry ||
           trigger == Trigger::release || trigger == Trigger::rebalance;
  };
  const bool follows_on = settled_ && registered_view_ == view_ && phase_ != SweepPhase::auditing &&
                          !distrusts_tables_ && !retries_refusals_ && sa_state_lost_ &&
                          std::ranges::all_of(current_.order.triggers, is_routine);
  phase_ = SweepPhase::programming;
  current_.has_programmed = true;
  settled_.reset();
  current_.answers_early = std::exchange(owes_early_answers_, false) && is_running(*topology_);
  current_.pipeline.emplace(SweepData{.topology = topology_,
                                      .afresh = afresh_,
                                      .rebalance = current_.order.has(Trigger::rebalance),
                                      .distrusts_tables = distrusts_tables_,
                                      .retries_refusals = retries_refusals_,
                                      .is_clustered = rules_.is_clustered,
                                      .answers_early = current_.answers_early,
                                      .settled = follows_on ? view_ : nullptr,
                                      .sa_state_lost = sa_state_lost_,
                                      .view = {.generation = generation_}},
                            current_.answers_early ? early_answers_table() : stage_table());
  run_stages(now);
}

void Sweeper::stage_ended(std::string_view stage, const StageResult& result, Instant now) {
  if (!current_.pipeline) return;
  current_.pipeline->finish(stage, result);
  run_stages(now);
}

void Sweeper::run_stages(Instant now) {
  Pipeline& pipeline = *current_.pipeline;
  while (const StageRow* stage = pipeline.start_next())
    steps_.emplace_back(sweep_step::Run{stage, pipeline.data()});
  if (!pipeline.running().empty()) return;
  if (phase_ == SweepPhase::repartitioning) return end_repartition(now);
  if (current_.answers_early) return end_early_answers(pipeline.data(), now);
  if (phase_ == SweepPhase::programming) {
    const bool on_trust = tables_ == Tables::inherited || pipeline.data().on_trust;
    conclude(pipeline.data(), now);
    if (owes_audit_ && pipeline.data().published && !agenda_.has(Trigger::trap)) return audit(now);
    // Another SM may have written just before the last master ended, and left no other trace.
    owes_audit_ |= on_trust;
  } else if (pipeline.data().tables_differ) {
    return program(now);
  }
  end(now);
}

void Sweeper::conclude(const SweepData& data, Instant now) {
  const auto& failures = data.report.failures;
  const bool refused = !data.published && !data.deferred;
  const bool is_first = !view_;
  const bool on_trust = tables_ == Tables::inherited || data.on_trust;
  tables_ = refused ? Tables::refused : Tables::programmed;
  current_.smps += data.report.gets + data.report.sets;
  sa_state_lost_ = data.sa_state_lost;
  registered_view_ = data.is_registered() && data.refusals.empty() ? data.published : nullptr;
  if (data.published) {
    view_ = data.published;
    distrusts_tables_ = retries_refusals_ = false;
  }
  if (data.drains) drains_ = data.drains;
  if (data.view.subnet) {
    subnet_ = data.view.subnet;
    topology_ = subnet_->topology;
    afresh_ = false;
  }
  shortfalls_ = refused ? std::vector<std::string>() : find_shortfalls(*subnet_, failures);
  if (failures.empty() && shortfalls_.empty()) settled_ = topology_;
  shortfalls_.insert(shortfalls_.begin(), data.refusals.begin(), data.refusals.end());
  for (const SmpFailure& failure : failures) current_.unfinished.add_port(*topology_, failure.port);
  steps_.emplace_back(sweep_step::Conclude{data, data.published && settled_});

  // The SA is answering by now, so there is time to read what was taken from the last master.
  if (on_trust) {
    settled_.reset();
    agenda_.add(Trigger::retry, now).every_switch = Look::heavy;
  } else if (is_first && data.published && follows_another_sm(*data.topology)) {
    // Until switches had this master's LID, their traps went to the last one.
    ExplorationScope& scope = agenda_.add(Trigger::retry, now);
    scope.every_switch = std::max(scope.every_switch, Look::light);
  }
  if (data.next_release) agenda_.add(Trigger::release, *data.next_release);
  if (data.deferred) {
    agenda_.add(Trigger::rebalance, now);
  } else if (data.unbalanced) {
    agenda_.postpone(Trigger::rebalance, now + rebalance_quiet, longest_rebalance_delay);
  }
}

/// The view is the SA's alone: an operator is shown only what devices have acknowledged.
void Sweeper::end_early_answers(const SweepData& data, Instant now) {
  current_.smps += data.report.gets + data.report.sets;
  sa_state_lost_ = data.sa_state_lost;
  if (data.view.subnet) {
    subnet_ = data.view.subnet;
    topology_ = subnet_->topology;
  }
  for (const SmpFailure& failure : data.report.failures)
    current_.unfinished.add_port(*topology_, failure.port);
  steps_.emplace_back(sweep_step::Conclude{data, false});
  leave_the_rest_to_next_sweep(Look::light, now);
}

void Sweeper::leave_the_rest_to_next_sweep(Look look, Instant now) {
  phase_ = SweepPhase::idle;
  const Current ended = std::exchange(current_, {});
  if (!first_half_) first_half_.emplace(ended.began, 0);
  first_half_->second += ended.smps;
  ExplorationScope& scope = agenda_.add(Trigger::retry, now);
  scope.merge(ended.unfinished);
  scope.every_switch = std::max(scope.every_switch, look);
}

void Sweeper::end(Instant now) {
  if (current_.reloads_early) {
    owes_audit_ = true;
    return leave_the_rest_to_next_sweep(Look::heavy, now);
  }
  phase_ = SweepPhase::idle;
  Current ended = std::exchange(current_, {});
  if (const auto first = std::exchange(first_half_, std::nullopt)) {
    ended.began = first->first;
    ended.smps += first->second;
    ended.has_programmed = true;
  }
  const bool programmed = ended.has_programmed;
  const std::vector<std::string> before = std::exchange(missing_, shortfalls_);
  missing_.insert(missing_.end(), ended.isolated.begin(), ended.isolated.end());
  if (missing_.empty() && (programmed || !before.empty())) {
    steps_.emplace_back(sweep_step::Up{Census::of(*topology_), now - ended.began, ended.smps});
  } else if (missing_ != before) {
    steps_.emplace_back(sweep_step::NotUp{missing_});
  }

  // What has just changed may be what the rest was waiting for.
  if (programmed && !ended.order.has(Trigger::retry)) backoff_.reset();
  plan_retry(ended.unfinished, now);
  const bool over =
      missing_.empty() ? !agenda_.has(Trigger::rebalance)
                       : ended.unfinished.empty() || backoff_.fruitless() >= most_fruitless_retries;
  if (rules_.once && over)
    steps_.emplace_back(sweep_step::Exit{"the one sweep is over", missing_.empty() ? 0 : 1});
}

void Sweeper::plan_retry(const ExplorationScope& left, Instant now) {
  if (!left.empty() || (topology_ != settled_ && !agenda_.has(Trigger::retry))) {
    const Duration wait = backoff_.next(left.switches.size() + missing_.size());
    agenda_.add(Trigger::retry, now + wait).merge(left);
  } else if (!agenda_.has(Trigger::retry)) {
    backoff_.reset();
  }
}

}  // namespace weft
