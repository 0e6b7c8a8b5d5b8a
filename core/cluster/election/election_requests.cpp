// What other subnet managers and tools ask of an election.

#include "core/cluster/election/election.hpp"

namespace weft {
namespace {

/// A HANDOVER that comes again within this time is a repeat of the same one.
constexpr std::chrono::seconds repeat_window{2};
/// At most one refused request is reported in this time.
constexpr std::chrono::seconds complaint_period{10};

/// `sminfo` cannot send a key. The default key is no secret, so it may be left out. An SM whose
/// own key is 0 checks none.
bool is_accepted_key(std::uint64_t given, std::uint64_t own) {
  return own == 0 || given == own || (given == 0 && own == ElectionSettings{}.sm_key);
}

}  // namespace

void Election::receive(const MadPacket& mad, Instant now) {
  if (mad.bytes.size() < sizeof(SmpPacket)) return;
  const auto packet = decode<SmpPacket>(mad.bytes);
  if (packet.header.attribute != raw(SmpAttribute::sm_info)) return;
  begin(now);
  if (packet.header.method == Method::get_response) {
    absorb(packet);
  } else if (packet.header.method == Method::get || packet.header.method == Method::set) {
    answer(mad, packet);
  }
  finish();
}

void Election::answer(const MadPacket& request, const SmpPacket& packet) {
  const bool is_set = packet.header.method == Method::set;
  // It may have waited for as long as this process stood still. A sender that means it repeats it.
  if (is_set && now_ < backlog_until_) return;
  const bool has_m_key = rules_.m_keys.accepts(local_, packet.m_key);
  if (!has_m_key && (is_set || rules_.m_key_protection_level >= 2)) {
    refuse(decode<SmInfo>(packet.data).guid, "its M_Key is wrong");
    return;
  }
  std::uint16_t status = mad_status::ok;
  if (packet.header.base_version != 1 || packet.header.class_version != 1) {
    status = mad_status::bad_version;
  } else if (!is_set) {
    // Whoever is noticed gets a poll, and with it the M_Key.
    if (has_m_key || rules_.m_key_protection_level == 0) notice_requester(packet);
  } else if (!obey(packet)) {
    status = mad_status::invalid_value;
  }
  ++activity_;
  SmInfo shown = info();
  // SM_Key is guarded as M_Key is: from protection level 1 on, only its holders may read it.
  if (status != mad_status::ok || (!has_m_key && rules_.m_key_protection_level >= 1))
    shown.sm_key = 0;
  CallingCard card{shown};
  if (copy_ && !is_set && decode<SmInfo>(packet.data).guid.value() != Guid{}) {
    card.is_member = 1;
    card.is_yielding = yielding_ && !aside_ && state_ != SmState::not_active ? 1 : 0;
    card.stream = copy_->stream;
    card.version = copy_->version;
  }
  effects_.replies.push_back(sm_info_reply(request, status, to_smp_data(card)));
}

void Election::notice_requester(const SmpPacket& request) {
  const auto card = decode<CallingCard>(request.data);
  const SmInfo& requester = card.requester;
  if (requester.guid.value() == Guid{} || requester.guid.value() == local_) return;
  if (!rules_.settings.allows_sm(requester.guid)) return;
  compare_configuration(card);
  if (Peer* const peer = peers_.find(requester.guid))
    peer->asked_at = requester.state == SmState::discovering ? now_ - patience() : now_;
  if (state_ != SmState::master) {
    Peer* const leader = requester.guid.value() == leader_ ? peers_.find(leader_) : nullptr;
    if (leader != nullptr && leader->info && leader->info->state != requester.state)
      leader->next_poll = now_;
    if (requester.state != SmState::master) return;
    if (Peer* const master = peers_.find(requester.guid)) master->is_weft = true;
    // It takes state only from the SM that it follows, and may be handed mastership by this one.
    const Peer* const followed = peers_.find(leader_);
    if (state_ == SmState::standby && leader == nullptr && followed != nullptr &&
        (followed->info ? followed->stands_by() && !control_ : may_be_busy(*followed)))
      discover(peers_.name(requester.guid) + " says that it is master");
    const Watermark mark{card.stream, card.version};
    testimony_ = {requester.guid, testimony_.mark.covers(mark) ? testimony_.mark : mark, now_};
    return;
  }
  const auto route = route_back(request);
  if (rules_.settings.ignore_other_sm || !route) return;
  // The request proves nothing, but it tells whom to ask, and when.
  Peer* const peer = peers_.introduce(requester.guid, *route, now_);
  if (peer != nullptr && (!peer->info || peer->info->state != requester.state ||
                          peer->info->priority != requester.priority)) {
    peer->next_poll = std::min(peer->next_poll, now_);
  }
}

void Election::compare_configuration(const CallingCard& card) {
  Peer* const peer = peers_.find(card.requester.guid);
  const std::uint32_t theirs = card.configuration_digest;
  if (peer == nullptr || theirs == 0 || rules_.configuration_digest == 0) return;
  if (theirs == rules_.configuration_digest) {
    peer->differing_digest = 0;
  } else if (peer->differing_digest != theirs && now_ >= next_complaint_) {
    peer->differing_digest = theirs;
    next_complaint_ = now_ + complaint_period;
    effects_.problems.push_back(
        {peer->port.guid,
         fmt::format("the SM on {} is configured differently, so a failover would change the "
                     "fabric; give both the same opensm.conf, partitions and QoS policy",
                     peer->port.name)});
  }
}

bool Election::obey(const SmpPacket& request) {
  const auto sender = decode<SmInfo>(request.data);
  const auto control = static_cast<SmControl>(request.header.modifier.value());
  if (!is_accepted_key(sender.sm_key, rules_.settings.sm_key)) {
    refuse(sender.guid, "its SM_Key is wrong");
    return false;
  }
  if (!rules_.settings.allows_sm(sender.guid)) {
    refuse(sender.guid, "allowed_sm_guids does not list it");
    return false;
  }
  const std::string cause = fmt::format("{} from {}", to_string(control), peers_.name(sender.guid));
  const SmState shown = info().state;
  if (control == SmControl::handover && shown != SmState::not_active) {
    accept_handover(sender.guid, route_back(request), cause);
  } else if (control == SmControl::acknowledge && state_ != SmState::master) {
    if (control_ && control_->to == sender.guid.value()) {
      note_heir(control_->to);
      control_.reset();
    }
    if (Peer* const peer = peers_.find(leader_)) peer->info.reset();
  } else if (control == SmControl::disable && state_ == SmState::standby) {
    enter({.state = SmState::not_active, .cause = cause});
  } else if (control == SmControl::discover && state_ == SmState::standby) {
    discover(cause);
  } else if (control == SmControl::standby && shown == SmState::not_active) {
    aside_ = false;
    if (state_ == SmState::not_active) {
      enter({.state = SmState::standby, .other = last_master_, .cause = cause});
      leader_ = last_master_;
    }
  } else if (!(control == SmControl::disable && state_ == SmState::not_active) &&
             !(control == SmControl::standby && state_ == SmState::standby)) {
    refuse(sender.guid,
           fmt::format("{} is not valid in the state {}", to_string(control), to_string(shown)));
    return false;
  }
  return true;
}

void Election::accept_handover(Guid from, const std::optional<DirectedRoute>& route,
                               const std::string& cause) {
  const bool is_repeat = state_ == SmState::master && from == predecessor_ && rival_ == Guid{} &&
                         now_ - entered_at_ < repeat_window;
  // A master that is handed mastership has just gained the clients of another.
  if (!is_repeat) become_master(from, cause);
  // What was known of the others dates from the old master's time.
  for (Peer& peer : peers_.all()) {
    peer.info.reset();
    peer.next_poll = now_;
  }
  const Peer* const sender = peers_.find(from);
  if (route || sender != nullptr) {
    control_ = {SmControl::acknowledge, from, route ? *route : sender->port.route, now_,
                now_ + rules_.answer_time};
  }
}

void Election::refuse(Guid sender, const std::string& why) {
  if (now_ < next_complaint_) return;
  next_complaint_ = now_ + complaint_period;
  const std::string who = sender == Guid{} ? "an unnamed sender" : peers_.name(sender);
  effects_.problems.push_back(
      {sender, fmt::format("an SMInfo request from {} was refused: {}", who, why)});
}

}  // namespace weft
