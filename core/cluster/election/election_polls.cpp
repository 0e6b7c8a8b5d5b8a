// What an election asks of other subnet managers, and when.

#include "core/cluster/election/election.hpp"

namespace weft {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

/// Between polls whose answer a decision waits for, and between repeats of a Set.
constexpr milliseconds urgent_period{50};
/// Between polls of an SM that has been given up.
constexpr seconds idle_period{5};
/// Between traps to a master that should hand over. Each may cost it a sweep.
constexpr seconds announcement_period{5};
/// A master counts at least its sweeps, which may be this far apart.
constexpr seconds longest_inactivity{60};
/// OpenSM may answer no poll while it routes, and its own standbys wait this long.
constexpr seconds longest_busy_silence{40};
constexpr milliseconds renewal_period{200};

Duration patience_under(const ElectionSettings& settings) {
  // The first poll that is missed comes one period after the last answer.
  return settings.sminfo_polling_timeout * (std::max(settings.polling_retry_number, 1U) - 1);
}

bool has_default_timers(const ElectionSettings& settings) {
  const ElectionSettings defaults;
  return settings.sminfo_polling_timeout == defaults.sminfo_polling_timeout &&
         settings.polling_retry_number == defaults.polling_retry_number;
}

/// At protection level 1 an SM hides its SM_Key from a poll with the wrong M_Key. Such an answer
/// counts as none until each key has had two turns, since it may be a late one to an earlier poll.
bool has_keys_left_to_try(Peer& peer, const KeyHistory& keys) {
  if (!std::exchange(peer.hides_sm_key, true)) ++peer.hidden_answers;
  return keys.all().size() > 1 && peer.hidden_answers < 2 * keys.all().size();
}

}  // namespace

Duration Election::patience() const {
  return std::max(patience_under(rules_.settings), rules_.answer_time);
}

/// An SM whose polls do not come, as when it has been stopped or their cable is lost, may have used
/// up its `patience` already. It then takes over if this SM is silent for no more than its
/// `answer_time`.
Instant Election::earliest_takeover() const {
  constexpr milliseconds margin{100};
  Instant earliest = Instant::max();
  if (patience_under(rules_.settings) > patience_under({})) return earliest;
  for (const Peer& peer : peers_.all()) {
    // OpenSM's polls do not say who sends them, and it waits far longer.
    const bool may_be_opensm = !peer.asked_at && !peer.is_member && peer.is(SmState::standby);
    if (may_be_opensm || peer.foreign || peer.is(SmState::not_active)) continue;
    const Instant explores = peer.asked_at ? std::max(now_, *peer.asked_at + patience()) : now_;
    earliest = std::min(earliest, explores + default_answer_time - margin);
  }
  return earliest;
}

/// A standby takes over no sooner than its `patience` and `answer_time` after the master's last
/// answer, and may have the default timers whatever this SM has. An SM that starts later waits as
/// it does for a busy master.
void Election::renew_lease() {
  const Duration period = peers_.empty() ? Duration(idle_period) : renewal_period;
  const Duration longest_pause =
      peers_.empty() ? longest_busy_silence / 2 : std::min(patience(), patience_under({}));
  const Instant end = std::min(now_ + period + longest_pause, earliest_takeover());
  if (!has_lease() || (now_ < renewal_ && lease_end_ <= end)) return;
  lease_end_ = end;
  renewal_ = now_ + period;
  effects_.lease_renewed = true;
}

Duration Election::retry_period() const {
  return std::max<Duration>(rules_.settings.sminfo_polling_timeout / 8, urgent_period);
}

bool Election::may_be_busy(const Peer& peer) const {
  const Duration longest = has_default_timers(rules_.settings) ? longest_busy_silence : patience();
  return peer.was_master && !peer.is_weft && !peer.hung && now_ - peer.heard_at < longest;
}

bool Election::is_polled(const Peer& peer) const {
  return state_ == SmState::master || peer.awaited || peer.port.guid == leader_;
}

void Election::poll_due_peers() {
  if (state_ == SmState::master) peers_.drop_strangers(now_ - patience());
  for (Peer& peer : peers_.all()) {
    if (is_polled(peer) && peer.next_poll <= now_) poll(peer);
  }
}

void Election::poll(Peer& peer) {
  const bool missed = peer.silent_since.has_value();
  if (!missed) peer.silent_since = now_;
  // During a rotation, it may know only one of the keys.
  const bool is_newly_silent = now_ - *peer.silent_since < rules_.answer_time / 2;
  const auto keys = is_newly_silent ? rules_.m_keys.live() : rules_.m_keys.all();
  peer.hides_sm_key = false;
  if (missed) peer.m_key_index = (peer.m_key_index + 1) % keys.size();
  const bool given_up = now_ - *peer.silent_since >= patience() && !peer.awaited;
  if (given_up) {
    peer.info.reset();
    peer.next_poll = now_ + idle_period;
  } else if (!peer.awaited && may_be_busy(peer) && now_ - peer.heard_at > 2 * patience()) {
    peer.next_poll = now_ + rules_.settings.sminfo_polling_timeout;
  } else {
    const bool is_urgent = peer.awaited || is_suspicious() || stepping_aside_;
    peer.next_poll = now_ + (is_urgent ? urgent_period : retry_period());
  }
  ask(peer);
  // The kernel clears IsSM when an SM's process ends, which settles the matter at once. A site
  // that chose its own timers gets the wait that it asked for.
  const bool in_haste = peer.awaited || is_suspicious() || has_default_timers(rules_.settings);
  if (in_haste && !given_up && (missed || is_suspicious()))
    effects_.port_reads.push_back(peer.port);
}

void Election::ask(const Peer& peer) {
  CallingCard card{};
  card.requester = info();
  card.requester.sm_key = 0;
  card.configuration_digest = rules_.configuration_digest;
  card.stream = own_mark_.stream;
  card.version = own_mark_.version;
  send_request({Method::get, SmpAttribute::sm_info, 0, to_smp_data(card)}, peer.port.route,
               rules_.m_keys.all()[peer.m_key_index].for_port(peer.port.guid));
}

void Election::vouch(Watermark mark, std::span<const Guid> peers, Instant now) {
  begin(now);
  if (state_ == SmState::master) {
    own_mark_ = mark;
    for (const Guid guid : peers) {
      if (const Peer* const peer = peers_.find(guid)) ask(*peer);
    }
  }
  finish();
}

void Election::port_read(Guid port, const PortInfo& info, Instant now) {
  begin(now);
  Peer* const peer = peers_.find(port);
  if (port == local_) {
    const Lid master = info.master_sm_lid;
    if (is_unicast(info.lid) && is_unicast(master) && master != info.lid.value())
      effects_.replies.push_back(priority_trap(info, ++last_transaction_));
  } else if (peer != nullptr && peer->silent_since &&
             (info.capability_mask & capability::is_sm) == 0) {
    peer->info.reset();
    peer->awaited = peer->was_master = peer->is_weft = false;
    peer->silent_since = now - patience();
    if (port == leader_) discover("the SM on " + peer->port.name + " has ended");
  } else if (peer != nullptr && peer->silent_since && port == leader_ && may_be_busy(*peer)) {
    peer->silent_since = now;
  }
  finish();
}

void Election::announce_priority() {
  if (now_ < next_announcement_) return;
  next_announcement_ = now_ + announcement_period;
  // The trap needs the LIDs that the local port has now.
  effects_.port_reads.push_back({.guid = local_});
}

void Election::repeat_control() {
  if (!control_ || now_ < control_->next) return;
  if (now_ >= control_->until) {
    control_.reset();
    return;
  }
  control_->next = now_ + urgent_period;
  // The receiver checks the sender's state, which is to be the one from before the handover.
  SmInfo sender = info();
  sender.state = control_->what == SmControl::handover ? SmState::master : SmState::standby;
  const auto keys = rules_.m_keys.live();
  const Peer* const peer = peers_.find(control_->to);
  const std::size_t turn = control_->sent++ + (peer != nullptr ? peer->m_key_index : 0);
  send_request(Smp::set(SmpAttribute::sm_info, raw(control_->what), sender), control_->route,
               keys[turn % keys.size()].for_port(control_->to));
}

void Election::send_request(const Smp& smp, const DirectedRoute& route, std::uint64_t m_key) {
  ++activity_;
  effects_.requests.push_back(
      directed_mad(directed_packet(smp, route, ++last_transaction_, m_key)));
}

void Election::absorb(const SmpPacket& response) {
  const std::uint32_t age = last_transaction_ - response.header.transaction_id.value();
  if (age >= last_transaction_ - stale_transaction_) return;
  const bool ok = (response.header.status & ~mad_status::returning) == mad_status::ok;
  if (response.header.modifier != 0) {
    if (!control_ || response.header.modifier != raw(control_->what)) return;
    if (!ok && control_->what == SmControl::handover)
      effects_.problems.push_back({control_->to, peers_.name(control_->to) + " refused HANDOVER"});
    // What it said before the Set no longer holds.
    if (Peer* const peer = peers_.find(control_->to); peer != nullptr && peer->port.guid == leader_)
      peer->info.reset();
    if (ok && control_->what == SmControl::handover) note_heir(control_->to);
    control_.reset();
    return;
  }
  const auto said = decode<SmInfo>(response.data);
  Peer* const peer = peers_.find(said.guid);
  if (!ok || peer == nullptr) return;

  // An SM whose own key is 0 checks none.
  const bool foreign = rules_.settings.sm_key != 0 && said.sm_key != rules_.settings.sm_key;
  if (foreign && said.sm_key == 0 && has_keys_left_to_try(*peer, rules_.m_keys)) return;
  peer->hidden_answers = 0;
  if (foreign && !peer->foreign) {
    effects_.problems.push_back(
        {said.guid, fmt::format("the SM on {} has a different SM_Key and is ignored, though it may "
                                "act as master; give it the same sm_key and m_key, or stop it",
                                peer->port.name)});
  }
  peer->was_master = said.state == SmState::master && !foreign;
  // Another program may run on the port by now.
  if (!peer->was_master || peer->activity > said.activity_count.value()) peer->is_weft = false;
  peer->heard_at = now_;
  if (said.state != SmState::master || peer->activity != said.activity_count.value()) {
    peer->activity = said.activity_count;
    peer->active_at = now_;
  }
  if (said.state == SmState::master && said.guid.value() == testimony_.master)
    testimony_.outdated = now_ - testimony_.heard > 2 * rules_.settings.sminfo_polling_timeout;
  peer->hung = now_ - peer->active_at >= std::max<Duration>(longest_inactivity, patience());
  peer->foreign = foreign;
  peer->info = said;
  const auto card = decode<CallingCard>(response.data);
  peer->copy = {card.stream, card.version};
  peer->is_member = card.is_member == 1;
  peer->is_weft |= peer->is_member;
  peer->is_yielding = card.is_yielding == 1;
  peer->awaited = false;
  peer->silent_since.reset();
  // A process that is being killed may close its sockets first, and answer once more.
  const bool is_urgent = is_suspicious() || stepping_aside_;
  peer->next_poll = now_ + (is_urgent ? urgent_period : rules_.settings.sminfo_polling_timeout);
}

void Election::note_heir(Guid heir) {
  heir_ = heir;
  Peer* const peer = peers_.find(heir);
  if (peer == nullptr) return;
  peer->was_master = true;
  peer->heard_at = peer->next_poll = now_;
}

void Election::plan_deadline() {
  deadline_ = deciding_until_;
  const auto not_after = [&](Instant time) {
    deadline_ = std::min(deadline_.value_or(time), time);
  };
  if (control_) not_after(control_->next);
  if (has_lease()) not_after(renewal_);
  for (const Peer& peer : peers_.all()) {
    if (is_polled(peer)) not_after(peer.next_poll);
  }
}

}  // namespace weft
