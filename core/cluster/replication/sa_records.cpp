#include "core/cluster/replication/sa_records.hpp"

namespace weft {
namespace {

/// What a service's record has before its line: the master's time at which its lease began.
using LeaseStart = Big<std::int64_t>;

template <WireStruct... Parts>
std::string joined(const Parts&... parts) {
  return (as_record(parts) + ...);
}

/// A member's key begins with its group's, and so follows it.
void add_group_records(const GroupEdit& edit, std::vector<RecordChange>& records) {
  const Group none;
  const Group& before = edit.before ? *edit.before : none;
  const Group& after = edit.after ? *edit.after : none;
  const Gid mgid = edit.after ? after.mgid : before.mgid;
  const WireGid key = WireGid::from(mgid);
  records.push_back({Section::groups, as_record(key)});
  if (edit.after) records.back().value = state_line(after);

  auto old = before.members.begin();
  const auto drop_until = [&](const Member* next) {
    for (; old != before.members.end() && (next == nullptr || old->guid < next->guid); ++old)
      records.push_back({Section::groups, joined(key, Big<Guid>(old->guid))});
  };
  for (const Member& member : after.members) {
    drop_until(&member);
    const bool was_there = old != before.members.end() && old->guid == member.guid;
    if (was_there && *old++ == member) continue;
    records.push_back(
        {Section::groups, joined(key, Big<Guid>(member.guid)), state_line(mgid, member)});
  }
  drop_until(nullptr);
}

std::string key_of(const Service& service) {
  const ServiceRecord& record = service.record;
  return joined(record.id, record.gid, Big<PKey>(base_of(record.pkey)));
}

std::string key_of(const Subscription& subscription) {
  return joined(Big<Guid>(subscription.port), subscription.record.number);
}

std::string key_of(const Alias& alias) { return joined(Big<Guid>(alias.port), alias.index); }

template <class Item>
void add_item_records(Section section, const std::vector<Edit<Item>>& edits,
                      const std::string& prefix, std::vector<RecordChange>& records) {
  for (const auto& [item, removed] : edits) {
    records.push_back({section, key_of(item)});
    if (!removed) records.back().value = prefix + state_line(item);
  }
}

void shorten_lease(ServiceRecord& record, Duration age) {
  if (record.lease == ServiceRecord::for_ever) return;
  const std::int64_t lease = record.lease.value();
  record.lease = lease - std::clamp<std::int64_t>(age / std::chrono::seconds(1), 0, lease);
}

}  // namespace

StateChanges no_sa_records() {
  return {.sections = {{Section::groups, {}},
                       {Section::services, {}},
                       {Section::subscriptions, {}},
                       {Section::aliases, {}}}};
}

void add_sa_records(const SaEdits& edits, Instant now, StateChanges& changes) {
  for (const GroupEdit& edit : edits.groups) {
    if (edit.before || edit.after) add_group_records(edit, changes.records);
  }
  add_item_records(Section::services, edits.services,
                   as_record(LeaseStart(now.time_since_epoch().count())), changes.records);
  add_item_records(Section::subscriptions, edits.subscriptions, {}, changes.records);
  add_item_records(Section::aliases, edits.aliases, {}, changes.records);
}

std::optional<SaState> read_sa_records(const RecordStore& records, Instant masters_time,
                                       std::string& fault) {
  std::string lines;
  std::vector<Duration> ages;
  for (const Section section :
       {Section::groups, Section::services, Section::subscriptions, Section::aliases}) {
    for (const auto& [key, value] : records[section]) {
      std::string_view line = value;
      if (section == Section::services) {
        const std::int64_t start = take_front<LeaseStart>(line).value_or(0);
        // Wrapping, since a malformed record may hold any number.
        ages.emplace_back(std::uint64_t(masters_time.time_since_epoch().count()) - start);
      }
      lines += line;
    }
  }
  Diagnostics diagnostics;
  auto state = parse_sa_state({"the replicated state", sa_state_text(lines, false)}, diagnostics);
  if (!state || state->services.size() != ages.size()) {
    fault = "a record of the SA is malformed";
    return std::nullopt;
  }
  for (std::size_t index = 0; index < ages.size(); ++index)
    shorten_lease(state->services[index].record, ages[index]);
  return state;
}

}  // namespace weft
