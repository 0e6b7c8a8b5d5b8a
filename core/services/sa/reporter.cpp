#include "core/services/sa/reporter.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t class_manager = 4;
/// The notices that one call compares with subscriptions.
constexpr std::size_t comparisons_per_call = 20'000;

OutgoingNotice from_sm(TrapNumber number, const SubnetView& view, Gid subject) {
  Notice notice{.type = NoticeType::subnet_management,
                .is_generic = 1,
                .producer = class_manager,
                .number = number,
                .issuer = view.subnet->sm_lid()};
  encode(GidDetails{.gid = WireGid::from(subject)}, notice.details);
  return {{notice, WireGid::from(view.subnet->gid(view.topology().sm_port()))}, subject};
}

void describe_port(OutgoingNotice& outgoing, const SubnetView& view, PortIndex port) {
  outgoing.lids = view.subnet->lids.of(port);
  const auto keys = view.pkeys->keys(port);
  outgoing.keys.assign(keys.begin(), keys.end());
}

bool is_in_service(const SubnetView& view, PortIndex port) {
  if (port == no_port || !view.subnet->lids.of(port).assigned()) return false;
  const Port& held = view.topology().port(port);
  return held.number == 0 || held.info.state == PortState::active;
}

bool names_source(const InformInfo& info, const OutgoingNotice& outgoing) {
  if (const Gid gid = info.gid.value(); gid != Gid{})
    return gid == outgoing.subject || gid == outgoing.report.issuer.value();
  if (raw(info.first_lid.value()) == InformInfo::any) return true;
  const Lid first = info.first_lid;
  const Lid last = std::max<Lid>(first, info.last_lid);
  const auto overlaps = [&](LidRange lids) {
    return lids.assigned() && lids.base <= last && lids.last() >= first;
  };
  return overlaps(outgoing.lids) || overlaps({outgoing.report.notice.issuer});
}

bool is_wanted(const Subscription& subscription, const OutgoingNotice& outgoing) {
  const InformInfo& info = subscription.record.info;
  const Notice& notice = outgoing.report.notice;
  return info.is_generic == notice.is_generic &&
         (info.number == InformInfo::any || info.number == raw(notice.number.value())) &&
         (info.type == InformInfo::any || info.type == raw(notice.type)) &&
         (info.producer == InformInfo::any_producer || info.producer == notice.producer) &&
         (subscription.trusted || !is_security_notice(notice)) && names_source(info, outgoing);
}

bool may_know(const SubnetView& view, PortIndex port, const OutgoingNotice& outgoing) {
  return outgoing.subject == view.subnet->gid(port) ||
         std::ranges::any_of(outgoing.keys, [&](PKey key) {
           const auto own = view.pkeys->key_in(port, key);
           return own && (is_full_member(*own) || is_full_member(key));
         });
}

MadPacket report_to(const Subscription& subscription, Lid lid, std::uint32_t id,
                    const ReportedNotice& notice) {
  MadPacket packet{{.lid = lid,
                    .queue_pair = subscription.record.info.queue_pair,
                    .qkey = gsi_qkey,
                    .sl = subscription.sl,
                    .pkey_index = subscription.pkey_index},
                   std::vector<std::uint8_t>(mad_size)};
  if (subscription.global)
    packet.address.global = {.gid = subscription.record.subscriber.value(), .hop_limit = 0xff};
  encode(SaHeader{.mad = {.base_version = 1,
                          .management_class = ManagementClass::administration,
                          .class_version = SaHeader::class_version,
                          .method = Method::report,
                          .transaction_id = id,
                          .attribute = raw(SaAttribute::notice)},
                  .attribute_offset = sizeof(ReportedNotice) / 8},
         packet.bytes);
  encode(notice, std::span(packet.bytes).subspan(sizeof(SaHeader)));
  return packet;
}

/// The subscriber's own response time, within bounds: a slow one holds a place in the window.
Duration patience_with(const Subscription& subscription) {
  const Duration stated = 4096ns * (std::int64_t{1} << subscription.record.info.response_time);
  return std::clamp<Duration>(stated, Reporter::port_timeout + 100ms, 2s);
}

}  // namespace

OutgoingNotice OutgoingNotice::of_port(TrapNumber number, const SubnetView& view, PortIndex port) {
  OutgoingNotice outgoing = from_sm(number, view, view.subnet->gid(port));
  describe_port(outgoing, view, port);
  return outgoing;
}

OutgoingNotice OutgoingNotice::of_group(TrapNumber number, const SubnetView& view, Gid mgid,
                                        PKey pkey) {
  OutgoingNotice outgoing = from_sm(number, view, mgid);
  outgoing.keys = {full_member_of(pkey)};
  return outgoing;
}

std::optional<OutgoingNotice> OutgoingNotice::of_trap(const Notice& notice,
                                                      const SubnetView& view) {
  const PortIndex port = view.subnet->lids.owner(notice.issuer);
  if (port == no_port) return std::nullopt;
  const Gid gid = view.subnet->gid(port);
  OutgoingNotice outgoing{{notice, WireGid::from(gid)}, gid};
  describe_port(outgoing, view, port);
  return outgoing;
}

std::vector<OutgoingNotice> service_changes(const SubnetView& before, const SubnetView& after) {
  std::vector<OutgoingNotice> changes;
  if (before.subnet == after.subnet) return changes;
  const auto stayed = [&](Guid guid) {
    const PortIndex port = after.topology().find_end_port(guid);
    return is_in_service(after, port) && after.topology().port(port).since <= before.generation &&
           is_in_service(before, before.topology().find_end_port(guid));
  };
  for (const auto& [view, number] : {std::pair(&before, TrapNumber::port_out_of_service),
                                     std::pair(&after, TrapNumber::port_in_service)}) {
    for (const PortIndex port : view->topology().port_indices()) {
      if (is_in_service(*view, port) && !stayed(view->topology().port(port).guid))
        changes.push_back(OutgoingNotice::of_port(number, *view, port));
    }
  }
  return changes;
}

void Reporter::take_fresh(const Subscriptions& subscriptions) {
  if (fresh_.empty()) return;
  for (const auto& [key, subscription] : subscriptions.all()) {
    if (places_.try_emplace(key, end()).second) turns_.push_back(key);
  }
  std::ranges::move(fresh_, std::back_inserter(kept_));
  fresh_.clear();
  for (; kept_.size() > most_kept; ++first_) kept_.pop_front();
}

void Reporter::repeat(Instant now, std::vector<MadPacket>& reports) {
  for (auto each = flights_.begin(); each != flights_.end();) {
    Flight& flight = each->second;
    if (flight.deadline <= now && flight.sent == attempts) {
      places_.erase(flight.key);
      silent_.push_back(flight.key.first);
      each = flights_.erase(each);
      continue;
    }
    if (flight.deadline <= now) {
      ++flight.sent;
      flight.deadline = now + flight.patience;
      reports.push_back(flight.packet);
    }
    ++each;
  }
}

void Reporter::send(const Subscriptions& subscriptions, const SubnetView& view, Instant now,
                    std::vector<MadPacket>& reports) {
  repeat(now, reports);
  take_fresh(subscriptions);
  std::size_t work = 0;
  while (!turns_.empty() && flights_.size() < most_in_flight && work++ < comparisons_per_call) {
    const SubscriptionKey key = turns_.front();
    turns_.pop_front();
    const auto found = subscriptions.all().find(key);
    const PortIndex port = view.topology().find_end_port(key.first);
    std::uint64_t& place = places_.at(key);
    place = found != subscriptions.all().end() && is_in_service(view, port)
                ? std::max(place, first_)
                : end();
    const auto is_due = [&](const OutgoingNotice& outgoing) {
      return is_wanted(found->second, outgoing) && may_know(view, port, outgoing);
    };
    for (; place < end() && !is_due(kept_[place - first_]); ++place) ++work;
    if (place == end()) {
      places_.erase(key);
      continue;
    }
    reports.push_back(report_to(found->second, view.subnet->lids.of(port).base, ++last_id_,
                                kept_[place++ - first_].report));
    const Duration patience = patience_with(found->second);
    flights_.emplace(last_id_, Flight{key, reports.back(), patience, now + patience});
  }
  if (places_.empty()) {
    first_ = end();
    kept_.clear();
  }
}

void Reporter::acknowledge(const SaRequest& response) {
  const auto found = flights_.find(static_cast<std::uint32_t>(response.header.mad.transaction_id));
  if (found == flights_.end() || found->second.key.first != response.requester) return;
  turns_.push_back(found->second.key);
  flights_.erase(found);
}

std::optional<Instant> Reporter::next_due(Instant now) const {
  if (!fresh_.empty() || (!turns_.empty() && flights_.size() < most_in_flight)) return now;
  std::optional<Instant> first;
  for (const auto& [id, flight] : flights_)
    first = std::min(first.value_or(flight.deadline), flight.deadline);
  return first;
}

}  // namespace weft
