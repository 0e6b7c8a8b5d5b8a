#pragma once

#include "core/cluster/election/peers.hpp"
#include "core/cluster/election/settings.hpp"
#include "core/cluster/election/watermark.hpp"
#include "core/fabric/scheduling/epoch.hpp"

namespace weft {

constexpr Duration default_answer_time = std::chrono::milliseconds(800);

/// Everything that an election is told by the configuration.
struct ElectionRules {
  ElectionSettings settings;
  KeyHistory m_keys = KeyHistory();
  std::uint8_t m_key_protection_level = 0;
  /// How long an SM gets to answer before a decision is made without it.
  Duration answer_time = default_answer_time;
  /// Shown in every poll, so that SMs without a cluster link notice a difference. 0 for none.
  std::uint32_t configuration_digest = 0;
  bool is_clustered = false;
};

/// A change of state or of epoch.
struct Transition {
  SmState state = SmState::discovering;
  Epoch epoch = not_master;
  /// The SM that is followed, or that was master before. 0 if there is none.
  Guid other{};
  /// For a new master, and a standby that has lost its master: how far the last one had got. Empty
  /// if that is not known for sure, or if there were two.
  Watermark inheritance;
  /// For the operator.
  std::string cause;
};

/// Something about another SM that the operator should mend.
struct PeerProblem {
  Guid peer{};
  std::string text;
};

/// What an election wants done. Transitions come first, so that an SM stops writing before it
/// says that it has.
struct ElectionEffects {
  std::vector<Transition> transitions;
  /// `Election::lease_end` has changed.
  bool lease_renewed = false;
  std::vector<PeerProblem> problems;
  /// Replies and traps.
  std::vector<MadPacket> replies;
  /// SMInfo requests, each to be sent once. Their responses go to `Election::receive`.
  std::vector<MadPacket> requests;
  /// Ports whose PortInfo is wanted by `Election::port_read`.
  std::vector<SmPort> port_reads;
  /// The standby that is to get mastership as soon as `Election::release` is called.
  std::optional<Guid> successor;
};

/// The SMInfo state machine of one subnet manager, without I/O or a clock.
class Election {
 public:
  Election(Guid local, const ElectionRules& rules);

  /// Applies a reload.
  void configure(const ElectionRules& rules, Instant now);
  /// Takes a finished exploration. The role holds for it once `is_deciding` is false.
  void explored(const Exploration& exploration, Instant now);
  /// Takes an SMInfo request or response.
  void receive(const MadPacket& mad, Instant now);
  /// Takes the answer to one of `ElectionEffects::port_reads`.
  void port_read(Guid port, const PortInfo& info, Instant now);
  /// Polls at once: trap 144 came, or the replication link was lost.
  void poll_now(Instant now);
  /// The local port has lost its link. A master stands for election again when it returns.
  void cut_off() { isolated_ = true; }
  /// Must be called at `deadline`.
  void tick(Instant now);

  /// Starts a handover to the best standby whatever its rank, or to an SM that is about to be one;
  /// false if there is none. Afterwards this SM shows itself as not active, and takes over only if
  /// no other SM can.
  bool step_aside(Instant now);
  /// Before the first exploration: starts as an SM that has stepped aside.
  void start_aside() { aside_ = true; }
  /// Ends `step_aside`, so that rank decides again.
  void step_back_in(Instant now);
  /// Stops being master, and hands over to `ElectionEffects::successor`.
  void release(Instant now);

  /// Tells `peers` at once, and all others with the next poll, how far this master has got.
  void vouch(Watermark mark, std::span<const Guid> peers, Instant now);
  /// Tells how far this member's copy of the replicated state has got, while it is not master, and
  /// which other members the cluster link shows.
  void note_copy(Watermark mark, std::vector<Guid> candidates = {}) {
    copy_ = mark;
    candidates_ = std::move(candidates);
  }

  SmState state() const { return state_; }
  Epoch epoch() const { return state_ == SmState::master ? spells_ : not_master; }
  /// Until then no other SM can have taken over, and a master may write.
  Instant lease_end() const { return has_lease() ? lease_end_ : Instant::max(); }
  /// Its last spell as master ended with its lease, so a stale Set may have left since.
  bool is_in_doubt() const { return in_doubt_; }
  /// The SM that a standby polls.
  Guid leader() const { return leader_; }
  bool is_deciding() const { return deciding_until_.has_value(); }
  /// The standby for which a handover is being prepared.
  std::optional<Guid> successor() const { return successor_; }
  /// A handover is being prepared, or has not been answered yet.
  bool is_handing_over() const;
  /// The SM that has accepted this one's HANDOVER since the last change of state, or 0.
  Guid heir() const { return heir_; }
  /// Whether it shows itself as not active, after `step_aside`.
  bool is_aside() const { return aside_; }
  /// Whether another SM has said that it is a member of a cluster.
  bool is_member(Guid peer) const;
  /// Safe to print.
  std::string name_of(Guid peer) const { return peers_.name(peer); }
  /// This SM as others see it.
  SmInfo info() const;
  /// This SM, then the others that answer.
  std::vector<SmInfo> managers() const;
  std::optional<Instant> deadline() const { return deadline_; }
  ElectionEffects take_effects() { return std::exchange(effects_, {}); }

 private:
  /// An SMInfo Set that is repeated until it is answered.
  struct Control {
    SmControl what;
    Guid to;
    DirectedRoute route;
    Instant next;
    Instant until;
    unsigned sent = 0;
  };

  // election_requests.cpp: what others ask of this SM.
  void answer(const MadPacket& request, const SmpPacket& packet);
  void notice_requester(const SmpPacket& request);
  void compare_configuration(const CallingCard& card);
  bool obey(const SmpPacket& request);
  void accept_handover(Guid from, const std::optional<DirectedRoute>& route,
                       const std::string& cause);
  void refuse(Guid sender, const std::string& why);

  // election_polls.cpp: what this SM asks of others.
  void absorb(const SmpPacket& response);
  void poll(Peer& peer);
  void poll_due_peers();
  void ask(const Peer& peer);
  void repeat_control();
  void send_request(const Smp& smp, const DirectedRoute& route, std::uint64_t m_key);
  bool is_polled(const Peer& peer) const;
  void announce_priority();
  void plan_deadline();
  bool is_suspicious() const { return now_ < suspicious_until_; }
  Duration patience() const;
  Instant earliest_takeover() const;
  void renew_lease();
  Duration retry_period() const;
  bool may_be_busy(const Peer& peer) const;
  void note_heir(Guid heir);

  // election.cpp: the decisions.
  std::vector<SmPort> allowed_among(std::vector<SmPort> others);
  void begin(Instant now);
  void finish();
  bool has_lease() const { return state_ == SmState::master && !rules_.settings.ignore_other_sm; }
  const Peer* holder_of_later_copy() const;
  void decide_as_discoverer();
  void decide_as_standby();
  void decide_as_master();
  bool may_succeed(const Peer& peer) const;
  void seek_successor();
  void meet_master(const Peer& other);
  void hand_over(const Peer& to, std::string cause);
  Watermark testimony_of(Guid master) const;
  void become_master(Guid predecessor, std::string cause);
  void follow(const Peer& leader, std::string cause);
  void discover(std::string cause);
  void enter(Transition transition);

  Guid local_;
  ElectionRules rules_;
  SmState state_ = SmState::discovering;
  Epoch spells_ = not_master;
  std::uint32_t activity_ = 0;
  Peers peers_;
  /// The SMs of the last exploration that `allowed_sm_guids` leaves out.
  std::vector<Guid> ignored_;
  ElectionEffects effects_;
  Instant now_;
  std::optional<Instant> deadline_;
  std::optional<Instant> deciding_until_;
  Instant entered_at_;
  bool isolated_ = false;
  bool aside_ = false;
  /// It shows itself as not active, so that a member with a later copy of the state is master
  /// first.
  bool yielding_ = false;
  /// Empty outside a cluster.
  std::optional<Watermark> copy_;
  std::vector<Guid> candidates_;
  /// The explorations in a row after which one of those has not answered.
  unsigned searches_ = 0;

  Instant lease_end_;
  Instant renewal_;
  bool in_doubt_ = false;
  /// After a pause, what arrives until then may be old.
  Instant backlog_until_;

  Guid leader_{};
  bool leader_was_master_ = false;
  /// Until then the leader is polled in haste, since there was a sign of trouble.
  Instant suspicious_until_;
  /// The last SM that was seen as master while this one was not.
  Guid last_master_{};
  Instant next_announcement_;

  /// The last word from a master on how far it has got.
  struct Testimony {
    Guid master{};
    Watermark mark;
    Instant heard;
    /// The master has answered polls long after it, so later words were lost.
    bool outdated = false;
  };
  Testimony testimony_;
  Watermark own_mark_;

  /// A master of lower rank, which is expected to give way.
  Guid rival_{};
  Instant rival_since_;
  Guid predecessor_{};
  std::optional<Guid> successor_;
  bool stepping_aside_ = false;
  /// Until then an SM that is stepping aside waits for another to become standby.
  Instant seeking_until_;
  Guid heir_{};
  std::optional<Control> control_;

  /// Far from the scheduler's first IDs, since the kernel refuses one that is in flight.
  std::uint32_t last_transaction_ = 0x8000'0000;
  /// Answers to this request and earlier ones describe a time before the last transition.
  std::uint32_t stale_transaction_ = last_transaction_;
  Instant next_complaint_;
};

}  // namespace weft
