#include "actors/replicator.hpp"

#include "actors/note_router.hpp"
#include "config/configuration_digests.hpp"
#include "config/replicated_policy.hpp"
#include "core/cluster/replication/takeover_state.hpp"
#include "core/cluster/replication/topology_records.hpp"
#include "core/services/sa/sa_state.hpp"
#include "messages/announcement.hpp"
#include "messages/events/cluster.hpp"
#include "messages/events/daemon.hpp"

namespace weft {
namespace {

// How long a handover waits for its successor: to have a link at all, unless it is known to be a
// member; then to have a snapshot; then, with changes held back, to have them all.
constexpr std::chrono::seconds successor_link_time{1};
constexpr std::chrono::seconds successor_snapshot_time{10};
constexpr std::chrono::milliseconds longest_freeze{500};

MemberChanged event_of(const MemberNews& news, bool is_master) {
  const auto event = [&](const char* change, const char* meaning, Severity severity) {
    return MemberChanged{news.member, news.port, change, meaning, severity};
  };
  switch (news.kind) {
    using enum MemberNews::Kind;
    case joined: return event("joined", "is connected", Severity::info);
    case lost: return event("lost", "is no longer connected", Severity::warning);
    case in_sync:
      return event("in_sync", is_master ? "has all of the state" : "has sent all of its state",
                   Severity::info);
    case resync: return event("resync", "lost an update, and starts again", Severity::verbose);
    case too_large:
      return event("too_large", "has more than 1 GiB of state, which this member does not take",
                   Severity::error);
    default: return event("agrees", "is now configured as this one is", Severity::info);
  }
}

class Replicator {
 public:
  using Handle = ReplicatorActor;
  static constexpr const char* name = "replicator";

  Replicator(Handle::pointer self, const Services& services, std::shared_ptr<MemberNetwork> network)
      : self_(self),
        events_(services.hub, name),
        network_(std::move(network)),
        replication_(network_->name()) {
    const Options& options = services.configuration->options;
    standing_ = {.port = options.guid, .priority = options.election.sm_priority};
    replication_.set_standing(standing_);
    configure(services.configuration);
  }

  Handle::behavior_type make_behavior() {
    network_->start([self = Handle(self_)](NetworkEvent event) {
      caf::anon_send(self, NetworkInput{std::make_shared<NetworkEvent>(std::move(event))});
    });
    self_->send(Handle(self_), Tick{});
    return {
        [this](const Announcement& change) { take_stand(change); },
        [this](Journal& journal) {
          auto promise = self_->make_response_promise<Promise<Journaled>>();
          if (journal.epoch == epoch_ && begins_sa(journal.changes)) takeover_.reset();
          write(std::move(journal), [promise](Journaled done) mutable { promise.deliver(done); });
          return promise;
        },
        [this](Drain drain) {
          auto promise = self_->make_response_promise<Promise<Done>>();
          end_handover();
          handover_ = {drain.successor, drain.is_member, promise, now(self_)};
          act();
          return promise;
        },
        [this](Recall request) { return Recalled{recall(request.generation)}; },
        [this](const BeginWrites& sweep) {
          auto promise = self_->make_response_promise<Promise<Inherited>>();
          begin_writes(sweep, promise);
          return promise;
        },
        [this](const EndWrites& sweep) { end_writes(sweep); },
        [this](AskMembers) {
          return Members{true, replication_.status(now(self_))};
        },
        [this](const NetworkInput& input) {
          std::visit([this](auto& event) { take(event); }, *input.event);
          act();
        },
        [this](const ListenForNotes& request) { notes_.listen(request); },
        [this](const SendNote& note) { notes_.send(note); },
        [this](const Reconfigure& change) {
          configure(change.configuration);
          write({epoch_,
                 {.records =
                      policy_changes(replication_.records(), policy_of(*change.configuration))}},
                [](Journaled) {});
          act();
        },
        [this](FollowKeys& request) {
          key_listener_ = std::move(request.listener);
          copied_keys_.reset();
          pass_keys_on();
        },
        [this](Tick) {
          self_->delayed_send(Handle(self_), Replication::heartbeat_period, Tick{});
          replication_.tick();
          act();
        },
    };
  }

 private:
  using Then = std::function<void(Journaled)>;

  struct Handover {
    Guid successor{};
    bool is_member = false;
    Promise<Done> promise;
    Instant began;
    /// Since then changes wait in `held`. Each sender has few under way.
    std::optional<Instant> frozen;
    std::vector<std::pair<Journal, Then>> held;
  };

  /// What the sweeps of this epoch follow.
  struct Policy {
    /// The last master's, until the first sweep has taken it up.
    PolicyTexts inherited;
    std::shared_ptr<const Configuration> own;
    std::shared_ptr<const Configuration> in_force;
    std::uint64_t digest = 0;
  };

  static bool begins_sa(const StateChanges& changes) {
    return !changes.sections.empty() && changes.sections.front().first == Section::groups;
  }

  void configure(const std::shared_ptr<const Configuration>& configuration) {
    Digests digests = ConfigurationDigests::of(*configuration).by_key;
    digests[NoteRouter::digest_key] = 1;
    replication_.set_digests(std::move(digests));
  }

  void take(LinkOpened& opened) { replication_.link_up(opened.link, std::move(opened.name)); }
  void take(const LinkClosed& closed) {
    notes_.close(closed.link);
    replication_.link_down(closed.link);
  }
  void take(const LinkRefused& refusal) {
    events_.publish(MemberRefused{refusal.address, refusal.cause});
  }
  void take(FrameReceived& received) {
    if (notes_.take(received)) return;
    replication_.receive(received.link, std::move(received.frame), now(self_));
  }

  void take_stand(const Announcement& change) {
    election_ = change.election;
    needed_ = change.inheritance;
    is_in_doubt_ = change.is_in_doubt;
    replication_.set_standing(standing_ = change.standing);
    if (std::exchange(epoch_, change.epoch) != change.epoch) {
      replication_.retire(now(self_));
      is_writing_ = false;
      written_ = {};
      policy_ = {};
      takeover_.reset();
      inherited_.reset();
      end_handover();
      if (epoch_ != not_master) lead();
    }
    act();
  }

  void lead() {
    const Instant time = now(self_);
    const std::uint64_t salt =
        (raw(standing_.port) + time.time_since_epoch().count()) * 0x9e37'79b9'7f4a'7c15 >> 48;
    Inheritance inheritance = replication_.lead(replication_.next_stream(salt), needed_, time);
    if (inheritance.trust != Trust::old) policy_.inherited = policy_in(inheritance.records);
    StateInherited event;
    takeover_ = TakeoverState::of(inheritance, event.fault);
    if (is_in_doubt_) {
      takeover_->settlement.reset();
      takeover_->tables.clear();
    }
    if (const auto& sa = takeover_->sa) {
      event = {sa->complete,       sa->groups.size(), sa->services.size(), sa->subscriptions.size(),
               sa->aliases.size(), event.fault};
    }
    if (!event.fault.empty()) event.severity = Severity::error;
    if (inheritance.records.count() > 0) events_.publish(std::move(event));
    if (takeover_->settlement) inherited_ = std::move(inheritance.records);
  }

  std::shared_ptr<const Topology> recall(Generation generation) const {
    const RecordStore* const records =
        inherited_ ? &*inherited_ : replication_.complete_copy(needed_);
    if (records == nullptr || is_in_doubt_ || !Settlement::in(*records)) return nullptr;
    auto topology = read_topology((*records)[Section::topology], standing_.port, generation);
    return topology ? std::make_shared<const Topology>(std::move(*topology)) : nullptr;
  }

  void begin_writes(const BeginWrites& sweep, Promise<Inherited> promise) {
    const SweepContext& context = sweep.context;
    if (context.epoch != epoch_) {
      promise.deliver(Inherited{nullptr, context.configuration});
      return;
    }
    is_writing_ = true;
    StateChanges changes = writes_begin(sweep.sa_is_new);
    if (choose_policy(context.configuration) || sweep.sa_is_new) {
      std::ranges::move(policy_changes(replication_.records(), policy_of(*policy_.in_force)),
                        std::back_inserter(changes.records));
    }
    write({epoch_, std::move(changes)},
          [promise, inherited = Inherited{takeover_for(sweep), policy_.in_force}](
              Journaled) mutable { promise.deliver(inherited); });
  }

  /// Returns whether the sweep has other files than the last.
  bool choose_policy(const std::shared_ptr<const Configuration>& own) {
    if (std::exchange(policy_.own, own) == own) return false;
    Diagnostics found;
    policy_.in_force = with_policy(own, std::exchange(policy_.inherited, {}), found);
    policy_.digest = ConfigurationDigests::of(*policy_.in_force).all;
    for (const Diagnostic& each : found.all()) {
      if (each.severity == Severity::error) events_.publish(FileDiagnostic{each});
    }
    if (const auto& keys = policy_.in_force->inherited_keys; !keys.empty())
      events_.publish(PolicyInherited{fmt::format("{}", fmt::join(keys, ", "))});
    return true;
  }

  /// What is known of the devices holds only for the first sweep that writes.
  std::shared_ptr<const TakeoverState> takeover_for(const BeginWrites& sweep) {
    if (!takeover_) return nullptr;
    inherited_.reset();
    takeover_->is_intact = takeover_->fits(*sweep.topology, policy_.digest);
    return std::make_shared<const TakeoverState>(
        std::exchange(*takeover_, {takeover_->lids, takeover_->files, takeover_->sa}));
  }

  void end_writes(const EndWrites& sweep) {
    if (sweep.context.epoch != epoch_) return;
    is_writing_ = false;
    std::optional<Settlement> settlement;
    if (sweep.settled)
      settlement = Settlement::of(*sweep.topology, policy_.own->routing_digest, policy_.digest);
    const WrittenFabric before = std::exchange(written_, {sweep.topology, sweep.routes});
    write({epoch_, writes_end(before, written_, settlement, sweep.registered)}, [](Journaled) {});
    act();
  }

  /// Commits changes, and calls `then` once the election has told the standbys that there are some.
  void write(Journal journal, Then then) {
    if (journal.epoch != epoch_ || epoch_ == not_master) return then({false});
    if (handover_ && handover_->frozen) {
      handover_->held.emplace_back(std::move(journal), std::move(then));
      return;
    }
    std::vector<Guid> standbys = replication_.commit(std::move(journal.changes), now(self_));
    send_effects();
    vouch(std::move(standbys), then);
  }

  void vouch(std::vector<Guid> standbys, const Then& then) {
    self_
        ->request(election_, longest_request,
                  Vouch{epoch_, replication_.mark(), std::move(standbys)})
        .then([then](Journaled done) { then(done); },
              [this, then](const caf::error& error) {
                events_.publish(RequestFailed{name, self_->system().render(error)});
                then({false});
              });
  }

  void act() {
    send_effects();
    if (handover_ && handover_is_ready()) end_handover();
  }

  void send_effects() {
    ReplicationEffects effects = replication_.take_effects(now(self_));
    for (auto& [link, frame] : effects.frames) network_->send(link, std::move(frame));
    const CopyReaches copy{replication_.mark(), replication_.candidates()};
    if (epoch_ == not_master && election_ && std::exchange(told_copy_, copy) != copy)
      self_->send(election_, copy);
    pass_keys_on();
    if (effects.poll_leader && election_) self_->send(election_, PollLeader{});
    for (const MemberNews& news : effects.news) {
      if (news.kind == MemberNews::Kind::differs) {
        events_.publish(ConfigurationDiffers{news.member, news.port,
                                             fmt::format("{}", fmt::join(news.keys, ", "))});
      } else {
        events_.publish(event_of(news, epoch_ != not_master));
      }
    }
  }

  /// A standby needs the M_Keys before it takes over: to poll the master, and to explore.
  void pass_keys_on() {
    const RecordStore* copy = replication_.whole_copy();
    if (!key_listener_ || copy == nullptr) return;
    const auto keys = copy->read(Section::drains, keys_file).value;
    if (std::exchange(copied_keys_, keys) != keys)
      self_->send(key_listener_, KeysCopied{files_in(*copy)});
  }

  bool handover_is_ready() {
    const Instant time = now(self_);
    const auto held = replication_.mark_of(handover_->successor);
    const bool overdue = time - handover_->began >= successor_snapshot_time;
    if (!held)
      return handover_->is_member ? overdue : time - handover_->began >= successor_link_time;
    // A sweep that is writing gets the time to finish, so that its tables can be inherited.
    const bool is_fit = held->stream == replication_.mark().stream && !is_writing_;
    if (!handover_->frozen && !is_fit) return overdue;
    if (!handover_->frozen) handover_->frozen = time;
    return held->covers(replication_.mark()) || time - *handover_->frozen >= longest_freeze;
  }

  /// The election hears of the changes that were held after it has let go, and so disowns them.
  void end_handover() {
    auto ended = std::exchange(handover_, std::nullopt);
    if (!ended) return;
    if (epoch_ != not_master) vouch({ended->successor}, [](Journaled) {});
    ended->promise.deliver(Done{});
    for (auto& [journal, then] : ended->held) write(std::move(journal), std::move(then));
  }

  Handle::pointer self_;
  Publisher events_;
  std::shared_ptr<MemberNetwork> network_;
  Replication replication_;
  NoteRouter notes_{*network_};
  Voucher election_;
  KeyCopyListener key_listener_;
  /// The record that it was last told of.
  std::optional<std::string> copied_keys_;
  Standing standing_;
  Epoch epoch_ = not_master;
  /// How far the last master is known to have got.
  Watermark needed_;
  CopyReaches told_copy_;
  bool is_in_doubt_ = false;
  Policy policy_;
  /// Until the SA of this epoch has started.
  std::optional<TakeoverState> takeover_;
  /// The records that it was read from, if they hold a topology, until a sweep writes.
  std::optional<RecordStore> inherited_;
  /// What the replicated state holds of the fabric, since this epoch began.
  WrittenFabric written_;
  bool is_writing_ = false;
  std::optional<Handover> handover_;
};

}  // namespace

ReplicatorActor spawn_replicator(const Services& services, std::shared_ptr<MemberNetwork> network) {
  return spawn_actor<Replicator>(services.system, services, std::move(network));
}

}  // namespace weft
