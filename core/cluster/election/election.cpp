#include "core/cluster/election/election.hpp"

namespace weft {
namespace {

using std::chrono::seconds;

/// How long a master holds its sweep back for a second master to give way.
constexpr seconds rival_grace{2};
/// A leader that stays standby for this long follows a master that this SM does not know.
constexpr seconds longest_interregnum{5};
/// How long a master that steps aside waits for an SM that has only just started.
constexpr seconds longest_search{5};
/// A cable that fails during an election can hide a member from it, but hardly from the next too.
constexpr unsigned most_searches = 2;
/// The time that it takes to read what has arrived during a pause.
constexpr std::chrono::milliseconds backlog_time{200};

}  // namespace

Election::Election(Guid local, const ElectionRules& rules) : local_(local), rules_(rules) {
  if (rules.is_clustered) copy_.emplace();
  if (rules.settings.sm_inactive)
    enter({.state = SmState::not_active, .cause = "sm_inactive is set"});
}

SmInfo Election::info() const {
  SmInfo shown{};
  shown.guid = local_;
  shown.sm_key = rules_.settings.sm_key;
  shown.activity_count = activity_;
  shown.state = aside_ || yielding_ ? SmState::not_active : state_;
  shown.priority = rules_.settings.sm_priority;
  return shown;
}

std::vector<SmInfo> Election::managers() const {
  std::vector<SmInfo> known{info()};
  for (const Peer& peer : peers_.all()) {
    if (peer.info) known.push_back(*peer.info);
  }
  return known;
}

bool Election::is_member(Guid peer) const {
  const Peer* const known = peers_.find(peer);
  return known != nullptr && known->is_member;
}

bool Election::is_handing_over() const {
  return stepping_aside_ || successor_ || (control_ && control_->what == SmControl::handover);
}

void Election::configure(const ElectionRules& rules, Instant now) {
  begin(now);
  std::erase_if(peers_.all(),
                [&](const Peer& peer) { return !rules.settings.allows_sm(peer.port.guid); });
  if (rules.m_keys != rules_.m_keys) {
    for (Peer& peer : peers_.all()) peer.m_key_index = 0;
  }
  const ElectionSettings old = std::exchange(rules_, rules).settings;
  renewal_ = now;
  effects_.lease_renewed = true;
  if (old.sm_inactive && !rules.settings.sm_inactive && state_ == SmState::not_active) {
    discover("sm_inactive was cleared");
  } else if (!old.sm_inactive && rules.settings.sm_inactive) {
    enter({.state = SmState::not_active, .cause = "sm_inactive was set"});
  }
  if (old.sm_priority != rules.settings.sm_priority && state_ == SmState::standby) {
    next_announcement_ = now;
    announce_priority();
  }
  for (Peer& peer : peers_.all()) peer.next_poll = now;
  finish();
}

std::vector<SmPort> Election::allowed_among(std::vector<SmPort> others) {
  const std::vector<Guid> told = std::exchange(ignored_, {});
  std::erase_if(others, [&](const SmPort& port) {
    if (rules_.settings.allows_sm(port.guid)) return false;
    ignored_.push_back(port.guid);
    if (std::ranges::count(told, port.guid) == 0) {
      effects_.problems.push_back(
          {port.guid, fmt::format("the SM on {} is ignored, though it may act as master; stop it, "
                                  "or add {} to allowed_sm_guids",
                                  port.name, port.guid)});
    }
    return true;
  });
  return others;
}

void Election::explored(const Exploration& exploration, Instant now) {
  begin(now);
  ++activity_;
  local_ = exploration.local;
  peers_.replace(
      rules_.settings.ignore_other_sm ? std::vector<SmPort>{} : allowed_among(exploration.others),
      now);
  // The master of nothing has no clients, so it need not contest the fabric that it rejoins.
  if (std::exchange(isolated_, exploration.isolated) && state_ == SmState::master &&
      !peers_.empty()) {
    discover("the local port is connected again");
  }
  for (Peer& peer : peers_.all()) {
    if (state_ == SmState::discovering) {
      peer.info.reset();
      peer.awaited = true;
    }
    if (peer.awaited || peer.info) peer.next_poll = now;
    if (peer.awaited) peer.silent_since.reset();
  }
  deciding_until_ = now + rules_.answer_time;
  finish();
}

void Election::poll_now(Instant now) {
  begin(now);
  if (state_ == SmState::standby) suspicious_until_ = now + rules_.answer_time;
  for (Peer& peer : peers_.all()) peer.next_poll = std::min(peer.next_poll, now);
  finish();
}

void Election::tick(Instant now) {
  begin(now);
  finish();
}

bool Election::step_aside(Instant now) {
  begin(now);
  const bool possible =
      state_ == SmState::master &&
      std::ranges::any_of(peers_.all(), [this](const Peer& peer) { return may_succeed(peer); });
  if (possible) {
    stepping_aside_ = true;
    seeking_until_ = now + longest_search;
    for (Peer& peer : peers_.all()) peer.next_poll = now;
  }
  finish();
  return possible;
}

void Election::step_back_in(Instant now) {
  begin(now);
  aside_ = false;
  finish();
}

void Election::release(Instant now) {
  begin(now);
  if (successor_) {
    const Peer* const to = peers_.find(*successor_);
    const bool planned = std::exchange(stepping_aside_, false);
    if (to != nullptr && to->is(SmState::standby) && (planned || outranks(*to->info, info()))) {
      aside_ = planned;
      hand_over(*to, fmt::format(fmt::runtime(planned ? "handing over to {}"
                                                      : "handing over to {}, which ranks higher"),
                                 to->port.name));
    } else {
      effects_.problems.push_back(
          {*successor_, peers_.name(*successor_) + " is no longer fit to take over"});
      successor_.reset();
    }
  }
  finish();
}

void Election::begin(Instant now) {
  now_ = now;
  const bool lapsed = now >= lease_end();
  if (!lapsed && (!deadline_ || now - *deadline_ < rules_.answer_time)) return;
  // This process has stood still. The silence of others proves nothing, their answers are old, and
  // its own silence may have made another SM master.
  deadline_.reset();
  backlog_until_ = now + backlog_time;
  stale_transaction_ = last_transaction_;
  for (Peer& peer : peers_.all()) peer.silent_since.reset();
  if (lapsed) {
    // Unless another master turns up, this one's own state is the last.
    testimony_ = {local_, own_mark_, now};
    last_master_ = local_;
    discover("this process was stopped for so long that a standby may have taken over");
    in_doubt_ = true;
  } else if (deciding_until_ && state_ == SmState::discovering) {
    discover("this process was stopped during the election");
  } else if (deciding_until_) {
    deciding_until_ = now + rules_.answer_time;
  }
}

void Election::finish() {
  if (deciding_until_ && now_ >= *deciding_until_) {
    for (Peer& peer : peers_.all()) peer.awaited = false;
  }
  if (state_ == SmState::discovering) {
    decide_as_discoverer();
  } else if (state_ == SmState::standby) {
    decide_as_standby();
  } else if (state_ == SmState::master) {
    decide_as_master();
  }
  if (state_ == SmState::standby || state_ == SmState::not_active) deciding_until_.reset();
  renew_lease();
  poll_due_peers();
  repeat_control();
  plan_deadline();
}

const Peer* Election::holder_of_later_copy() const {
  const Peer* holder = nullptr;
  for (const Peer& peer : peers_.all()) {
    if (!copy_ || !(peer.stands_by() || peer.is(SmState::discovering))) continue;
    if (peer.copy > (holder != nullptr ? holder->copy : *copy_)) holder = &peer;
  }
  return holder;
}

void Election::decide_as_discoverer() {
  if (!deciding_until_) return;
  if (const Peer* const master = peers_.best({SmState::master})) {
    yielding_ = false;
    follow(*master, master->port.name + " is master");
    return;
  }
  if (peers_.any_awaited()) return;
  for (const Peer& peer : peers_.all()) {
    // An SM that has just started has not waited, as a standby has, until the lease is over.
    const bool may_have_lease =
        peer.was_master && !peer.info && now_ - peer.heard_at < patience() + rules_.answer_time / 2;
    if (!may_be_busy(peer) && !may_have_lease) continue;
    follow(peer, peer.port.name + " is master and does not answer, but its SM is still running");
    return;
  }
  const Peer* const holder = holder_of_later_copy();
  yielding_ = holder != nullptr;
  if (yielding_) {
    follow(*holder,
           holder->port.name + " has more of the cluster's state, and is to be master first");
    return;
  }
  const Peer* const best = peers_.best({SmState::standby, SmState::discovering});
  if (best != nullptr && (aside_ || outranks(*best->info, info()))) {
    follow(*best, best->port.name + " is to be master");
    return;
  }
  // It may be master, have a later copy, or be about to find itself alone just as this one does.
  const auto is_hidden = [this](Guid member) {
    const Peer* const peer = peers_.find(member);
    return peer == nullptr || !peer->info;
  };
  if (std::ranges::any_of(candidates_, is_hidden) && searches_++ < most_searches) {
    discover("a member has a cluster link, and did not answer through the fabric");
    return;
  }
  deciding_until_.reset();
  become_master(last_master_,
                best == nullptr ? "no other SM is active" : "no other SM ranks higher");
}

void Election::decide_as_standby() {
  const Peer* const leader = peers_.find(leader_);
  if (leader == nullptr) {
    discover("no master is known");
  } else if (leader->silent_since && now_ - *leader->silent_since >= patience()) {
    discover(leader->port.name + " does not answer");
  } else if (!leader->info) {
    return;
  } else if (leader->is(SmState::master)) {
    leader_was_master_ = true;
    last_master_ = leader_;
    yielding_ = false;
    if (!aside_ && !control_ && outranks(info(), *leader->info)) announce_priority();
  } else if (!control_) {
    const bool contends = leader->is(SmState::discovering) ||
                          ((yielding_ ? leader->stands_by() : leader->is(SmState::standby)) &&
                           now_ - entered_at_ < longest_interregnum);
    if (leader_was_master_ || !contends ||
        !(aside_ || yielding_ || outranks(*leader->info, info())))
      discover(leader->port.name + (leader->hung ? " shows no activity" : " is not master"));
  }
}

bool Election::may_succeed(const Peer& peer) const {
  if (peer.info) return peer.is(SmState::standby) || peer.is(SmState::discovering);
  return !peer.silent_since || now_ - *peer.silent_since < rules_.answer_time;
}

void Election::seek_successor() {
  if (const Peer* const best = peers_.best({SmState::standby})) {
    effects_.successor = successor_ = best->port.guid;
  } else {
    stepping_aside_ =
        now_ < seeking_until_ &&
        std::ranges::any_of(peers_.all(), [this](const Peer& peer) { return may_succeed(peer); });
  }
}

void Election::decide_as_master() {
  // One that has been given up gets its time to catch up anew when it returns.
  if (const Peer* const heir = successor_ ? peers_.find(*successor_) : nullptr;
      heir != nullptr && !heir->info) {
    successor_.reset();
  }
  if (stepping_aside_ && !successor_) seek_successor();
  if (const Peer* const other = peers_.best({SmState::master})) {
    meet_master(*other);
  } else if (rival_ != Guid{}) {
    become_master(rival_, peers_.name(rival_) + " is no longer master");
  } else if (const Peer* const best = peers_.best({SmState::standby});
             best != nullptr && !successor_ && !best->silent_since &&
             outranks(*best->info, info())) {
    effects_.successor = successor_ = best->port.guid;
  }
  if (!deciding_until_ || peers_.any_awaited()) return;
  if (rival_ != Guid{} && now_ < rival_since_ + rival_grace) {
    deciding_until_ = rival_since_ + rival_grace;
  } else {
    deciding_until_.reset();
  }
}

void Election::meet_master(const Peer& other) {
  if (outranks(*other.info, info())) {
    hand_over(other, other.port.name + " is master too, and ranks higher");
    return;
  }
  if (std::exchange(rival_, other.port.guid) == Guid{}) {
    rival_since_ = now_;
    effects_.problems.push_back(
        {rival_, other.port.name + " is master too, ranks lower, and is expected to give way"});
  }
  announce_priority();
}

void Election::hand_over(const Peer& to, std::string cause) {
  follow(to, std::move(cause));
  control_ = {SmControl::handover, to.port.guid, to.port.route, now_, now_ + rules_.answer_time};
}

Watermark Election::testimony_of(Guid master) const {
  return testimony_.master == master && !testimony_.outdated ? testimony_.mark : Watermark{};
}

void Election::become_master(Guid predecessor, std::string cause) {
  const Watermark inheritance = testimony_of(predecessor);
  testimony_ = {};
  aside_ = yielding_ = false;
  predecessor_ = predecessor == local_ ? Guid{} : predecessor;
  renewal_ = now_;
  last_master_ = {};
  own_mark_ = {};
  for (Peer& peer : peers_.all()) {
    peer.was_master = false;
    // It may have seen that there was no master, and be exploring, until it polls as a standby.
    if (peer.asked_at) peer.asked_at = now_ - patience();
  }
  enter({SmState::master, ++spells_, predecessor_, inheritance, std::move(cause)});
}

void Election::follow(const Peer& leader, std::string cause) {
  enter({.state = SmState::standby, .other = leader.port.guid, .cause = std::move(cause)});
  leader_ = leader.port.guid;
  leader_was_master_ = leader.is(SmState::master);
  if (leader_was_master_) last_master_ = leader_;
  // The calling card tells a master that it has a standby, and another SM that it is yielded to.
  if (leader_was_master_ || yielding_) peers_.find(leader_)->next_poll = now_;
}

void Election::discover(std::string cause) {
  enter({.state = SmState::discovering,
         .other = leader_,
         .inheritance = testimony_of(searches_ > 0 ? last_master_ : leader_),
         .cause = std::move(cause)});
  // Routes may be stale and SMs may have come: only a new exploration can decide.
  deciding_until_.reset();
}

void Election::enter(Transition transition) {
  if (state_ == SmState::master) {
    in_doubt_ = false;
    if (copy_ && own_mark_.stream != 0) copy_ = own_mark_;
  }
  state_ = transition.state;
  if (state_ != SmState::discovering) searches_ = 0;
  entered_at_ = next_announcement_ = suspicious_until_ = now_;
  stale_transaction_ = last_transaction_;
  leader_ = rival_ = heir_ = {};
  leader_was_master_ = stepping_aside_ = false;
  successor_.reset();
  effects_.successor.reset();
  control_.reset();
  for (Peer& peer : peers_.all()) {
    if (peer.info) peer.silent_since.reset();
    if (state_ != SmState::master) peer.awaited = false;
  }
  effects_.transitions.push_back(std::move(transition));
}

}  // namespace weft
