#include "actors/election.hpp"

#include <set>

#include "config/configuration.hpp"
#include "core/election/election.hpp"
#include "messages/events/election.hpp"

namespace weft {
namespace {

ElectionRules rules_of(const Options& options) {
  const SchedulerSettings& pace = options.scheduler;
  return {options.election, options.ports.m_key, options.ports.m_key_protection_level,
          std::max<Duration>(pace.transaction_timeout * (pace.transaction_retries + 1),
                             ElectionRules{}.answer_time)};
}

/// Activity counts are left out: they change with every poll.
bool same_standing(const SmInfo& a, const SmInfo& b) {
  return a.guid.value() == b.guid.value() && a.state == b.state && a.priority == b.priority;
}

class Elector {
 public:
  using Handle = ElectionActor;
  static constexpr const char* name = "election";

  Elector(Handle::pointer self, const Services& services)
      : self_(self),
        events_(services.hub, name),
        scheduler_(services.scheduler),
        rules_(rules_of(services.configuration->options)),
        election_(services.configuration->options.guid, rules_) {}

  Handle::behavior_type make_behavior() {
    act();
    return {
        [this](const SmpResults& batch) {
          for (const SmpResult& result : batch.results) absorb(result);
          act();
        },
        [this](const IncomingMads& mads) {
          for (const MadPacket& packet : mads.packets) election_.receive(packet, now(self_));
          act();
          return Done{};
        },
        [this](const Elect& request) {
          events_.set_generation(request.generation);
          auto promise = verdicts_.emplace_back(self_->make_response_promise<Promise<Role>>());
          election_.explored(Exploration::of(*request.topology), now(self_));
          act();
          return promise;
        },
        [this](Watch& watch) {
          watch_ = std::move(watch);
          told_of_.clear();
          act();
        },
        [this](const Traps& batch) {
          const auto is_local_change = [](const Trap& trap) {
            return trap.notice.is_generic && trap.notice.number.value() == TrapNumber::local_change;
          };
          if (std::ranges::any_of(batch.traps, is_local_change)) election_.poll_now(now(self_));
          act();
        },
        [this](const Reconfigure& change) {
          rules_ = rules_of(change.configuration->options);
          election_.configure(rules_, now(self_));
          act();
        },
        [this](Tick tick) {
          if (tick.which != ticks_) return;
          alarm_.reset();
          election_.tick(now(self_));
          act();
        },
    };
  }

 private:
  /// Carries out what the election wants after any input.
  void act() {
    ElectionEffects effects = election_.take_effects();
    for (const Transition& change : effects.transitions) {
      self_->send(scheduler_, SetEpoch{change.epoch});
      events_.publish(RoleChanged{change.state, change.epoch, change.other, change.cause});
    }
    for (PeerProblem& problem : effects.problems)
      events_.publish(OtherSmProblem{problem.peer, std::move(problem.text)});
    if (!effects.replies.empty()) self_->send(scheduler_, SendMads{std::move(effects.replies)});
    if (!effects.requests.empty())
      self_->send(scheduler_, SendMads{std::move(effects.requests), rules_.answer_time});
    for (const SmPort& port : effects.port_reads) read(port);
    tell_role(!effects.transitions.empty());
    tell_managers();
    set_alarm();
    if (effects.successor) {
      election_.release(now(self_));
      act();
    }
  }

  void read(const SmPort& port) {
    if (!being_read_.insert(port.guid).second) return;
    const SmpRequest request{.node = port.guid,
                             .route = port.route,
                             .smp = Smp::get(SmpAttribute::port_info),
                             .port_guid = port.guid,
                             .tag = raw(port.guid)};
    self_->send(scheduler_, SubmitSmps{Handle(self_), 0, not_master, {request}});
  }

  void absorb(const SmpResult& result) {
    being_read_.erase(Guid{result.tag});
    if (result.ok()) election_.port_read(Guid{result.tag}, result.as<PortInfo>(), now(self_));
  }

  void tell_role(bool changed) {
    const Role role{election_.state(), election_.epoch()};
    const bool answering = !verdicts_.empty();
    if (answering && election_.is_deciding()) return;
    for (Promise<Role>& verdict : std::exchange(verdicts_, {})) verdict.deliver(role);
    // A sweep ends at any answer but master, so a call to explore again is sent by itself.
    if (changed && watch_.sweep && (!answering || role.state == SmState::discovering))
      self_->send(watch_.sweep, role);
  }

  void tell_managers() {
    std::vector<SmInfo> managers = election_.managers();
    const bool fresh = now(self_) - told_at_ < std::chrono::seconds(1);
    if (!watch_.sa || (fresh && std::ranges::equal(managers, told_of_, same_standing))) return;
    told_of_ = managers;
    told_at_ = now(self_);
    self_->send(watch_.sa, KnownSms{std::move(managers)});
  }

  void set_alarm() {
    const std::optional<Instant> deadline = election_.deadline();
    if (!deadline || (alarm_ && *alarm_ <= *deadline)) return;
    alarm_ = deadline;
    self_->delayed_send(Handle(self_), std::max(*deadline - now(self_), Duration{}),
                        Tick{++ticks_});
  }

  Handle::pointer self_;
  Publisher events_;
  SchedulerActor scheduler_;
  ElectionRules rules_;
  Election election_;
  Watch watch_;
  std::vector<Promise<Role>> verdicts_;
  std::set<Guid> being_read_;
  std::vector<SmInfo> told_of_;
  Instant told_at_;
  std::optional<Instant> alarm_;
  std::uint64_t ticks_ = 0;
};

}  // namespace

ElectionActor spawn_election(const Services& services) {
  return spawn_actor<Elector>(services.system, services);
}

}  // namespace weft
