#include "core/services/sa/subscriptions.hpp"

namespace weft {
namespace {

bool is_security_trap(TrapNumber number) {
  return number >= TrapNumber::bad_m_key && number <= TrapNumber::bad_p_key_at_switch;
}

bool same_wish(InformInfoRecord a, const InformInfoRecord& b) {
  a.number = b.number;
  a.info.response_time = b.info.response_time;
  return same_bytes(a, b);
}

/// Why the requester may not have what it subscribes to; empty if it may.
std::string objection(const InformInfo& info, const Requester& requester) {
  PortIndex port = no_port;
  if (info.gid.value() != Gid{}) {
    if (!info.gid.value().is_multicast())
      port = requester.topology().find_end_port(info.gid.value().guid());
  } else if (raw(info.first_lid.value()) != InformInfo::any) {
    if (info.last_lid != no_lid && info.last_lid < info.first_lid)
      return "the range of LIDs ends before it begins";
    port = requester.subnet().lids.owner(info.first_lid);
  }
  return port == no_port || requester.sees(port) ? "" : "it names a port outside its partitions";
}

}  // namespace

bool is_security_notice(const Notice& notice) {
  return notice.type == NoticeType::security ||
         (notice.is_generic != 0 && is_security_trap(notice.number));
}

bool names_security_trap(const InformInfo& info) {
  return info.is_generic != 0 && is_security_trap(TrapNumber{info.number.value()});
}

SaAnswer Subscriptions::set(const SaRequest& request, const Requester& requester,
                            std::size_t quota) {
  const auto given = request.record<InformInfo>();
  if (given.subscribe > 1 || given.is_generic > 1)
    return refused(request, SaStatus::invalid, "Subscribe and IsGeneric must be 0 or 1");
  const auto& global = request.from.global;
  InformInfoRecord record{
      .subscriber = WireGid::from(global ? global->gid : requester.subnet().gid(requester.port)),
      .info = given};
  record.info.subscribe = 1;
  record.info.queue_pair = request.from.queue_pair;
  record.info.reserved = record.info.reserved_byte = record.info.reserved_bits = 0;

  const auto own = std::ranges::subrange(entries_.lower_bound({request.requester, 0}),
                                         entries_.upper_bound({request.requester, 0xffff}));
  const auto held = std::ranges::find_if(
      own, [&](const auto& entry) { return same_wish(entry.second.record, record); });
  if (given.subscribe == 0) {
    if (held == own.end())
      return refused(request, SaStatus::invalid, "there is no such subscription to end");
    edits_.removed(held->second);
    entries_.erase(held);
    return granted(request, given);
  }

  if (!request.trusted && names_security_trap(given))
    return refused(request, SaStatus::denied, "security traps are reported only with the SA_Key");
  if (auto reason = objection(given, requester); !reason.empty())
    return refused(request, SaStatus::invalid, std::move(reason));
  if (held != own.end()) {
    record.number = held->first.second;
  } else if (std::ranges::distance(own) >= std::ptrdiff_t(quota)) {
    return refused(request, SaStatus::no_resources,
                   fmt::format("a port may have {} subscriptions; end some", quota),
                   Severity::warning);
  } else {
    while (entries_.contains({request.requester, record.number})) ++record.number;
  }
  add({request.requester, record, request.from.sl, request.from.pkey_index, global.has_value(),
       request.trusted});
  return granted(request, given);
}

Scan Subscriptions::query(const SaRequest& request, const Requester& requester) const {
  return scan_map(
      RecordSet(request, {request.record<InformInfoRecord>(), request.mask()}), entries_,
      [requester, trusted = request.trusted](RecordSet& set, const Subscription& entry) {
        const PortIndex port = requester.topology().find_end_port(entry.port);
        if (port == no_port || !requester.sees(port)) return;
        InformInfoRecord record = entry.record;
        if (!trusted) record.info.queue_pair = 0;
        set.offer(record);
      });
}

void Subscriptions::keep_only(const Topology& topology) {
  std::erase_if(entries_, [&](const auto& entry) {
    const bool is_gone = topology.find_end_port(entry.second.port) == no_port;
    if (is_gone) edits_.removed(entry.second);
    return is_gone;
  });
}

void Subscriptions::add(const Subscription& subscription) {
  entries_[{subscription.port, subscription.record.number}] = subscription;
  edits_.added(subscription);
}

}  // namespace weft
