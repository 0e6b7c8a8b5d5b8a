#include "core/services/multicast/group_table.hpp"

namespace weft {

const Group* GroupTable::find(Gid mgid) const {
  const auto found = entries_.find(mgid);
  return found == entries_.end() ? nullptr : &found->second.group;
}

std::size_t GroupTable::memberships_of(Guid port) const {
  const auto found = memberships_.find(port);
  return found == memberships_.end() ? 0 : found->second;
}

std::size_t GroupTable::mlids_of(PKey partition) const {
  const auto found = mlids_.find(base_of(partition));
  return found == mlids_.end() ? 0 : found->second;
}

std::optional<Lid> GroupTable::free_mlid(std::size_t capacity) const {
  const std::size_t offset = std::ranges::find(users_, 0U, &MlidUse::groups) - users_.begin();
  return offset < capacity ? std::optional(first_multicast_lid + offset) : std::nullopt;
}

std::optional<Lid> GroupTable::shared_mlid(Gid mgid, Sl sl) const {
  if (!is_solicited_node_group(mgid)) return std::nullopt;
  const auto first = entries_.lower_bound({mgid.high, mgid.low >> 24 << 24});
  if (first == entries_.end()) return std::nullopt;
  const Group& other = first->second.group;
  const bool alike = other.mgid.high == mgid.high && is_solicited_node_group(other.mgid) &&
                     other.parameters.sl == sl;
  return alike ? std::optional(other.mlid) : std::nullopt;
}

void GroupTable::put(Group group) {
  const Gid mgid = group.mgid;
  if (entries_.contains(mgid)) erase(mgid);
  group.serial = ++last_serial_;
  users_.resize(std::max(users_.size(), offset_of(group.mlid) + 1));
  if (MlidUse& use = users_[offset_of(group.mlid)]; use.groups++ == 0) {
    use.partition = base_of(group.parameters.pkey);
    ++mlids_[use.partition];
    ++mlid_count_;
  }
  Entry& entry = entries_[mgid] = {std::move(group)};
  for (const Member& member : entry.group.members) count(entry, member, 1);
  changed_.insert(entry.group.mgid);
}

void GroupTable::set_declared(Gid mgid, bool declared) {
  Entry& entry = entries_.at(mgid);
  if (std::exchange(entry.group.declared, declared) != declared) changed_.insert(mgid);
  erase_if_abandoned(entry);
}

void GroupTable::set_member(Gid mgid, const Member& member) {
  Entry& entry = entries_.at(mgid);
  auto& members = entry.group.members;
  auto place = std::ranges::lower_bound(members, member.guid, {}, &Member::guid);
  if (place == members.end() || place->guid != member.guid) {
    place = members.insert(place, member);
  } else if (*place == member) {
    return;
  } else {
    count(entry, std::exchange(*place, member), -1);
  }
  if (member.states == 0) {
    members.erase(place);
  } else {
    count(entry, member, 1);
  }
  changed_.insert(entry.group.mgid);
  erase_if_abandoned(entry);
}

void GroupTable::remove_members(const std::function<bool(const Group&, const Member&)>& is_gone) {
  for (auto next = entries_.begin(); next != entries_.end();) {
    Entry& entry = next++->second;
    const auto removed = std::erase_if(entry.group.members, [&](const Member& member) {
      if (!is_gone(entry.group, member)) return false;
      count(entry, member, -1);
      return true;
    });
    if (removed > 0) changed_.insert(entry.group.mgid);
    erase_if_abandoned(entry);
  }
}

std::vector<Gid> GroupTable::select(const std::function<bool(const Group&)>& passes) const {
  std::vector<Gid> mgids;
  for (const auto& [mgid, entry] : entries_) {
    if (passes(entry.group)) mgids.push_back(mgid);
  }
  return mgids;
}

Groups GroupTable::take_changes() {
  Groups changes;
  for (const Gid mgid : std::exchange(changed_, {})) {
    const Group* group = find(mgid);
    changes[mgid] = group == nullptr ? nullptr : std::make_shared<const Group>(*group);
  }
  return changes;
}

void GroupTable::count(Entry& entry, const Member& member, int change) {
  for (std::size_t bit = 0; bit < entry.holders.size(); ++bit) {
    if ((member.states >> bit & 1) != 0) entry.holders[bit] += change;
  }
  const Guid port = member.charged_to();
  memberships_[port] += change;
  if (memberships_[port] == 0) memberships_.erase(port);
}

void GroupTable::erase_if_abandoned(const Entry& entry) {
  const auto holders = [&](std::uint8_t state) { return entry.holders[std::countr_zero(state)]; };
  if (!entry.group.declared && holders(join_state::full) + holders(join_state::send_only_full) == 0)
    erase(entry.group.mgid);
}

void GroupTable::erase(Gid mgid) {
  Entry entry = std::move(entries_.extract(mgid).mapped());
  for (const Member& member : entry.group.members) count(entry, member, -1);
  if (MlidUse& use = users_[offset_of(entry.group.mlid)]; --use.groups == 0) {
    --mlids_[use.partition];
    --mlid_count_;
  }
  changed_.insert(entry.group.mgid);
}

}  // namespace weft
