#include "core/cluster/replication/replication.hpp"

#include <algorithm>
#include <ranges>

namespace weft {

void Replication::Arrears::update(Watermark held, Watermark wanted, Instant now) {
  if (held.covers(wanted)) {
    since.reset();
  } else if (!since || held.covers(owed) || owed.stream != wanted.stream) {
    *this = {wanted, now};
  }
}

std::optional<Duration> Replication::Arrears::lag(Watermark held, Watermark wanted,
                                                  Instant now) const {
  if (held.stream == 0 || held.stream != wanted.stream) return std::nullopt;
  return now - since.value_or(now);
}

Replication::Replication(std::string name, std::size_t largest_state)
    : name_(std::move(name)), replica_(largest_state) {}

void Replication::set_standing(const Standing& standing) {
  if (std::exchange(standing_, standing) == standing) return;
  for (auto& [id, link] : links_) {
    link.owes_frame = true;
    serve(link);
  }
}

void Replication::set_digests(Digests digests) {
  digests_ = std::move(digests);
  for (auto& [id, link] : links_) {
    link.owes_frame = link.owes_digests = true;
    if (link.last) compare_digests(link);
  }
}

std::uint64_t Replication::next_stream(std::uint16_t salt) const {
  return ((latest_stream_ >> 16) + 1) << 16 | salt;
}

void Replication::retire(Instant now) {
  if (is_leading()) replica_.keep(std::exchange(store_, {}), std::exchange(mark_, {}), now);
  for (auto& [id, link] : links_) serve(link);
}

Inheritance Replication::lead(std::uint64_t stream, Watermark needed, Instant now) {
  Inheritance inheritance = replica_.inherit(raised_by_frames(needed), now);
  mark_ = {stream, 0};
  latest_stream_ = stream;
  // What is inherited is not lost if this spell ends before its first sweep does.
  store_ = {};
  for (const Section section : {Section::lids, Section::drains, Section::progress, Section::groups,
                                Section::services, Section::subscriptions, Section::aliases}) {
    if (inheritance.trust == Trust::old && section != Section::lids && section != Section::drains)
      continue;
    for (const auto& [key, value] : inheritance.records[section])
      store_.apply({section, key, value});
  }
  given_.reset();
  for (auto& [id, link] : links_) {
    link.feed.reset();
    link.owes_frame = true;
    if (link.last) believers_.insert(link.last->standing.port);
  }
  update_arrears(now);
  return inheritance;
}

const RecordStore* Replication::complete_copy(Watermark needed) const {
  return replica_.holds(raised_by_frames(needed)) ? &replica_.records() : nullptr;
}

/// The master's last word through the fabric may have been lost, and its last frame not.
Watermark Replication::raised_by_frames(Watermark needed) const {
  return announced_.covers(needed) ? announced_ : needed;
}

std::vector<Guid> Replication::commit(StateChanges changes, Instant now) {
  if (!is_leading()) return {};
  // The first commit ends what the last master vouched for.
  bool changed = mark_.version == 0;
  for (auto& [section, records] : changes.sections) {
    given_.set(raw(section));
    for (RecordChange& change : store_.changes_to(section, std::move(records)))
      record(std::move(change), changed);
  }
  for (RecordChange& change : changes.records) {
    // This section holds files of several owners, so none gives it whole.
    if (change.section == Section::drains) given_.set(raw(Section::drains));
    record(std::move(change), changed);
  }
  for (auto& [id, link] : links_) serve(link);
  if (!changed) return {};
  ++mark_.version;
  update_arrears(now);
  const std::set<Guid> believers = std::exchange(believers_, {});
  return {believers.begin(), believers.end()};
}

void Replication::record(RecordChange change, bool& changed) {
  const Section section = change.section;
  const std::string key = change.key;
  if (!store_.apply(std::move(change))) return;
  changed = true;
  for (auto& [id, link] : links_) {
    if (link.feed) link.feed->touch(section, key, store_);
  }
}

void Replication::link_up(LinkId link, std::string name) { links_[link].name = std::move(name); }

void Replication::link_down(LinkId link) {
  const auto ended = links_.extract(link);
  if (ended.empty() || !ended.mapped().last) return;
  const Link& gone = ended.mapped();
  if (gone.is_connected()) lose(gone);
  effects_.poll_leader |= gone.last->standing.port == standing_.leader;
  // A member that has restarted may have its next link already.
  const Guid port = gone.last->standing.port;
  if (!mark_of(port)) departed_[port] = {gone.name, {port, SmState::not_active}};
}

void Replication::receive(LinkId id, Frame frame, Instant now) {
  const auto found = links_.find(id);
  if (found == links_.end()) return;
  Link& link = found->second;
  const bool was_connected = link.is_connected();
  const bool had_snapshot = link.last && link.last->mark.stream == mark_.stream;
  auto update = std::exchange(frame.update, {});
  auto digests = std::exchange(frame.digests, {});
  link.last = std::move(frame);
  link.unanswered = 0;
  latest_stream_ = std::max(latest_stream_, link.last->mark.stream);
  departed_.erase(link.last->standing.port);
  if (!was_connected) {
    tell(MemberNews::Kind::joined, link);
    link.owes_frame = true;
  }
  if (digests) {
    link.digests = std::move(*digests);
    compare_digests(link);
  }
  if (update) take_update(link, std::move(*update), now);
  if (const Frame& last = *link.last;
      last.standing.role == SmState::master && last.standing.port == standing_.leader) {
    announced_ = last.mark;
    replica_.confirm(announced_, now);
  }
  serve(link);
  if (link.feed && !link.feed->acknowledge(*link.last)) tell(MemberNews::Kind::resync, link);
  if (link.feed && !had_snapshot && link.last->mark.stream == mark_.stream)
    tell(MemberNews::Kind::in_sync, link);
  update_arrears(now);
}

void Replication::take_update(Link& link, Update update, Instant now) {
  // One that is not taken is answered by the next heartbeat, so that its sender does not spin.
  const bool is_welcome = standing_.role == SmState::discovering &&
                          link.last->standing.role == SmState::master &&
                          update.stream >= replica_.mark().stream;
  if (is_leading() || (link.last->standing.port != standing_.leader && !is_welcome)) return;
  const bool had_snapshot = update.follows != 0 && replica_.mark().stream == update.stream;
  if (link.is_refused) return;
  switch (replica_.apply(std::move(update), now)) {
    case Replica::Outcome::applied:
      link.owes_frame = true;
      if (!had_snapshot && replica_.mark().stream != 0) tell(MemberNews::Kind::in_sync, link);
      break;
    case Replica::Outcome::gap: break;
    case Replica::Outcome::too_large:
      link.is_refused = true;
      tell(MemberNews::Kind::too_large, link);
      break;
  }
}

bool Replication::is_owed_state(const Frame& last) const {
  if (last.standing.leader == standing_.port) return last.standing.role != SmState::master;
  // Without the M_Keys, it may be unable to explore the fabric and find its master.
  return last.standing.role == SmState::discovering && last.mark.stream <= mark_.stream &&
         store_[Section::drains].contains(keys_file);
}

void Replication::serve(Link& link) {
  const bool follows = is_leading() && given_.all() && link.last && is_owed_state(*link.last);
  if (!follows) {
    link.feed.reset();
  } else if (!link.feed) {
    link.feed.emplace();
  }
}

void Replication::tick() {
  for (auto& [id, link] : links_) {
    if (link.unanswered == most_unanswered) continue;
    link.owes_frame = true;
    if (++link.unanswered == most_unanswered && link.last) lose(link);
  }
}

ReplicationEffects Replication::take_effects(Instant now) {
  for (auto& [id, link] : links_) {
    const bool has_update = link.feed && link.feed->is_due(mark_);
    if (!has_update && !(link.owes_frame && link.unanswered < most_unanswered)) continue;
    link.owes_frame = false;
    Frame frame{++link.sent, link.last ? link.last->number : 0, standing_, mark(),
                replica_.serial()};
    if (std::exchange(link.owes_digests, false)) frame.digests = digests_;
    if (has_update) {
      frame.update = link.feed->next(store_, mark_, ++last_serial_, frame.number);
      frame.update->clock = now.time_since_epoch().count();
      if (frame.update->reaches) believers_.insert(link.last->standing.port);
    }
    effects_.frames.emplace_back(id, std::move(frame));
  }
  return std::exchange(effects_, {});
}

void Replication::compare_digests(Link& link) {
  // A key that only one of two versions knows is no difference.
  std::vector<std::string> differences;
  for (const auto& [key, digest] : digests_) {
    const auto theirs = link.digests.find(key);
    if (theirs != link.digests.end() && theirs->second != digest) differences.push_back(key);
  }
  if (differences == link.differences) return;
  link.differences = std::move(differences);
  tell(link.differences.empty() ? MemberNews::Kind::agrees : MemberNews::Kind::differs, link);
}

void Replication::lose(const Link& link) {
  tell(MemberNews::Kind::lost, link);
  effects_.poll_leader |= link.last->standing.port == standing_.leader;
}

void Replication::tell(MemberNews::Kind kind, const Link& link) {
  effects_.news.push_back(
      {kind, link.name, link.last->standing.port,
       kind == MemberNews::Kind::differs ? link.differences : std::vector<std::string>{}});
}

Watermark Replication::masters_mark() const {
  if (is_leading()) return mark_;
  for (const auto& [id, link] : links_) {
    if (link.is_connected() && link.last->standing.port == standing_.leader &&
        link.last->standing.role == SmState::master) {
      return link.last->mark;
    }
  }
  return {};
}

void Replication::update_arrears(Instant now) {
  const Watermark wanted = masters_mark();
  arrears_.update(mark(), wanted, now);
  for (auto& [id, link] : links_) {
    if (link.last) link.arrears.update(link.last->mark, wanted, now);
  }
}

std::optional<Watermark> Replication::mark_of(Guid port) const {
  for (const auto& [id, link] : links_) {
    if (link.is_connected() && link.last->standing.port == port) return link.last->mark;
  }
  return std::nullopt;
}

std::vector<Guid> Replication::candidates() const {
  std::vector<Guid> ports;
  for (const auto& [id, link] : links_) {
    if (!link.is_connected()) continue;
    const Standing& other = link.last->standing;
    if (other.role != SmState::master || other.port != standing_.leader)
      ports.push_back(other.port);
  }
  return ports;
}

std::vector<MemberStatus> Replication::status(Instant now) const {
  const Watermark wanted = masters_mark();
  std::vector<MemberStatus> members{
      {name_, standing_, true, true, arrears_.lag(mark(), wanted, now), {}, mark()}};
  for (const auto& [id, link] : links_) {
    if (!link.last) continue;
    members.push_back({link.name, link.last->standing, false, link.is_connected(),
                       link.arrears.lag(link.last->mark, wanted, now), link.differences,
                       link.last->mark});
  }
  for (const auto& [port, member] : departed_) members.push_back(member);
  return members;
}

}  // namespace weft
