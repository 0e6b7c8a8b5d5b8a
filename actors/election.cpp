#include "actors/election.hpp"

#include <set>

#include "actors/cache_folder.hpp"
#include "config/cache_files.hpp"
#include "config/configuration_digests.hpp"
#include "core/cluster/election/election.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/election.hpp"

namespace weft {
namespace {

ElectionRules rules_of(const Configuration& configuration, const KeyHistory& keys) {
  const Options& options = configuration.options;
  const SchedulerSettings& pace = options.scheduler;
  return {options.election, keys, protection_level_of(options.ports),
          std::max<Duration>(pace.transaction_timeout * (pace.transaction_retries + 1),
                             default_answer_time),
          // Members of a cluster compare key by key.
          options.cluster.listen ? 0 : ConfigurationDigests::of(configuration).open,
          options.cluster.listen.has_value()};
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
        replicator_(services.replicator),
        rules_(rules_of(*services.configuration,
                        KeyHistory(MKey::of(services.configuration->options.ports)))),
        election_(services.configuration->options.guid, rules_),
        cache_(services.storage, events_),
        starts_aside_(cache_.load("weft-aside", parse_aside)) {
    if (starts_aside_) election_.start_aside();
  }

  Handle::behavior_type make_behavior() {
    news_.election = Handle(self_);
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
          undecided_ = request.generation;
          election_.explored(Exploration::of(*request.topology), now(self_));
          act();
        },
        [this](PublishView& publication) {
          if (publication.context.epoch != news_.epoch) return Done{};
          news_.published = std::make_shared<const PublishView>(std::move(publication));
          announce();
          return Done{};
        },
        [this](const Vouch& word) {
          if (word.epoch == election_.epoch())
            election_.vouch(word.mark, word.standbys, now(self_));
          act();
          return Journaled{word.epoch == election_.epoch()};
        },
        [this](const CopyReaches& copy) { election_.note_copy(copy.mark, copy.candidates); },
        [this](CutOff) { election_.cut_off(); },
        [this](PollLeader) {
          election_.poll_now(now(self_));
          act();
        },
        [this](HandOver request) { return hand_over(request); },
        [this](AskMembers) { return members(); },
        [this](Watch& watch) {
          subscribers_ = std::move(watch.subscribers);
          announce();
        },
        [this](const Traps& batch) {
          const auto is_local_change = [](const Trap& trap) {
            return trap.notice.is_generic && trap.notice.number.value() == TrapNumber::local_change;
          };
          if (std::ranges::any_of(batch.traps, is_local_change)) election_.poll_now(now(self_));
          act();
        },
        [this](const Reconfigure& change) {
          rules_ = rules_of(*change.configuration, rules_.m_keys);
          election_.configure(rules_, now(self_));
          act();
        },
        [this](const KeysKnown& keys) {
          if (std::exchange(rules_.m_keys, keys.history) == keys.history) return;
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
    if (effects.lease_renewed || !effects.transitions.empty())
      self_->send(scheduler_, SetEpoch{election_.epoch(), election_.lease_end()});
    news_.is_in_doubt = election_.is_in_doubt();
    for (const Transition& change : effects.transitions) {
      if (change.state == SmState::standby) leader_ = change.other;
      if (std::exchange(news_.epoch, change.epoch) != change.epoch) news_.published.reset();
      news_.role = change.state;
      news_.standing = standing(change.state);
      news_.inheritance = change.inheritance;
      ++news_.transitions;
      announce();
      events_.publish(RoleChanged{change.state, change.epoch, change.other, change.cause});
    }
    if (note_news()) announce();
    for (PeerProblem& problem : effects.problems)
      events_.publish(OtherSmProblem{problem.peer, std::move(problem.text)});
    if (!effects.replies.empty()) self_->send(scheduler_, SendMads{std::move(effects.replies)});
    if (!effects.requests.empty())
      self_->send(scheduler_, SendMads{std::move(effects.requests), rules_.answer_time});
    for (const SmPort& port : effects.port_reads) read(port);
    set_alarm();
    conclude_handover();
    if (!election_.is_aside() && handovers_.empty()) store_aside(false);
    if (effects.successor) prepare(*effects.successor);
  }

  Standing standing(SmState state) const {
    const SmInfo shown = election_.info();
    return {shown.guid, election_.is_aside() ? SmState::not_active : state, shown.priority,
            leader_};
  }

  /// Brings the announcement up to date between transitions, and says whether it has changed.
  bool note_news() {
    const Standing shown = standing(election_.state());
    bool changed = std::exchange(news_.standing, shown) != shown;
    if (changed) news_.inheritance = {};
    if (undecided_ && !election_.is_deciding()) {
      news_.decided = *std::exchange(undecided_, std::nullopt);
      changed = true;
    }
    return changed || now(self_) - announced_at_ >= std::chrono::seconds(1) ||
           !std::ranges::equal(election_.managers(), news_.managers, same_standing);
  }

  void announce() {
    news_.managers = election_.managers();
    announced_at_ = now(self_);
    for (const AnnouncementListener& subscriber : subscribers_) self_->send(subscriber, news_);
  }

  void tell_failure(const caf::error& error) const {
    events_.publish(RequestFailed{name, self_->system().render(error)});
  }

  /// Lets go of mastership, in a cluster once the successor has the state.
  void prepare(Guid successor) {
    const auto release = [this, turn = ++preparations_](Done) {
      if (turn != preparations_) return;
      election_.release(now(self_));
      act();
    };
    if (!replicator_) return release({});
    self_->request(replicator_, longest_request, Drain{successor, election_.is_member(successor)})
        .then(release, [this, release](const caf::error& error) {
          tell_failure(error);
          release({});
        });
  }

  Promise<HandedOver> hand_over(HandOver request) {
    auto promise = self_->make_response_promise<Promise<HandedOver>>();
    if (request.undo) {
      const bool was_aside = election_.is_aside();
      election_.step_back_in(now(self_));
      promise.deliver(HandedOver{
          was_aside,
          {},
          was_aside ? "this SM takes part in the election again" : "this SM has not handed over"});
    } else if (request.persist && election_.is_aside()) {
      store_aside(true);
      promise.deliver(HandedOver{true, {}, "this SM stays aside after a restart"});
    } else if (!handovers_.empty() || election_.step_aside(now(self_))) {
      if (request.persist) store_aside(true);
      handovers_.push_back(promise);
    } else {
      promise.deliver(HandedOver{false,
                                 {},
                                 election_.state() == SmState::master
                                     ? "there is no standby to hand over to"
                                     : "this SM is not the master"});
    }
    act();
    return promise;
  }

  void store_aside(bool aside) {
    if (std::exchange(starts_aside_, aside) != aside)
      cache_.store("weft-aside", format_aside(aside), Readers::everyone);
  }

  /// A handover is over when it has been accepted, or some SM is seen to be master.
  void conclude_handover() {
    if (handovers_.empty() || election_.is_handing_over()) return;
    const std::vector<SmInfo> managers = election_.managers();
    const auto master = std::ranges::find_if(
        managers, [](const SmInfo& each) { return each.state == SmState::master; });
    Guid heir = election_.heir();
    if (heir == Guid{} && master == managers.end() && election_.state() != SmState::not_active)
      return;
    if (master != managers.begin() && master != managers.end()) heir = master->guid;
    HandedOver result{.text = "the standby did not take over"};
    if (heir != Guid{}) result = {true, heir, election_.name_of(heir) + " is master now"};
    for (Promise<HandedOver>& promise : std::exchange(handovers_, {})) promise.deliver(result);
  }

  Promise<Members> members() {
    auto promise = self_->make_response_promise<Promise<Members>>();
    if (replicator_) {
      self_->request(replicator_, longest_request, AskMembers{})
          .then([this, promise](
                    Members& known) mutable { promise.deliver(with_other_sms(std::move(known))); },
                [promise](caf::error& error) mutable { promise.deliver(std::move(error)); });
    } else {
      promise.deliver(with_other_sms({false, {{.standing = news_.standing, .is_local = true}}}));
    }
    return promise;
  }

  /// Adds what polls say of the SMs that have no link to this one. A standby polls only its leader.
  Members with_other_sms(Members known) const {
    for (const SmInfo& other : election_.managers()) {
      const Guid port = other.guid;
      if (election_.state() != SmState::master && port != election_.leader()) continue;
      const Standing seen{port, other.state, other.priority};
      const auto member = std::ranges::find(
          known.members, port, [](const MemberStatus& each) { return each.standing.port; });
      if (member == known.members.end()) {
        known.members.push_back({.standing = seen});
      } else if (!member->is_local && !member->is_connected) {
        member->standing = seen;
      }
    }
    return known;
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
  /// Null outside a cluster.
  ReplicatorActor replicator_;
  ElectionRules rules_;
  Election election_;
  CacheFolder cache_;
  /// What `weft-aside` says.
  bool starts_aside_;
  /// The SM that was last followed.
  Guid leader_{};
  std::uint64_t preparations_ = 0;
  std::vector<Promise<HandedOver>> handovers_;
  std::vector<AnnouncementListener> subscribers_;
  Announcement news_;
  Instant announced_at_;
  /// The sweep that waits for a verdict.
  std::optional<Generation> undecided_;
  std::set<Guid> being_read_;
  std::optional<Instant> alarm_;
  std::uint64_t ticks_ = 0;
};

}  // namespace

ElectionActor spawn_election(const Services& services) {
  return spawn_actor<Elector>(services.system, services);
}

}  // namespace weft
