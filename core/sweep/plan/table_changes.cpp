#include "core/sweep/plan/table_changes.hpp"

#include <map>

#include "core/fabric/discovery/changes.hpp"
#include "core/stages/partitions/pkey_tables.hpp"

namespace weft {
namespace {

/// The same port in `after`, if it has a LID there.
PortIndex surviving_port(const Subnet& before, PortIndex port, const Subnet& after) {
  const PortIndex same = same_port(*before.topology, port, *after.topology);
  return same != no_port && after.lids.of(same).assigned() ? same : no_port;
}

std::optional<Membership> membership_of(std::optional<PKey> key) {
  if (!key) return std::nullopt;
  return is_full_member(*key) ? Membership::full : Membership::limited;
}

}  // namespace

std::vector<PortIndex> lost_end_ports(const Subnet& before, const Subnet& after) {
  std::vector<PortIndex> lost;
  for (const PortIndex port : before.topology->port_indices()) {
    if (before.lids.of(port).assigned() && surviving_port(before, port, after) == no_port)
      lost.push_back(port);
  }
  return lost;
}

std::vector<MembershipChange> compare_memberships(const SubnetView& before,
                                                  const SubnetView& after) {
  using Kind = std::tuple<PKey, std::optional<Membership>, std::optional<Membership>>;
  std::map<Kind, std::vector<PortIndex>> found;
  for (const PortIndex port : before.topology().port_indices()) {
    if (!before.subnet->lids.of(port).assigned()) continue;
    const PortIndex same = surviving_port(*before.subnet, port, *after.subnet);
    if (same == no_port) continue;
    for (const PKey key : before.pkeys->keys(port)) {
      const auto next = after.pkeys->key_in(same, key);
      if (next != key)
        found[{base_of(key), membership_of(key), membership_of(next)}].push_back(same);
    }
    for (const PKey key : after.pkeys->keys(same)) {
      if (!before.pkeys->is_member(port, key))
        found[{base_of(key), std::nullopt, membership_of(key)}].push_back(same);
    }
  }
  std::vector<MembershipChange> changes;
  changes.reserve(found.size());
  for (auto& [kind, ports] : found)
    changes.push_back({get<0>(kind), get<1>(kind), get<2>(kind), std::move(ports)});
  return changes;
}

std::vector<std::uint32_t> moved_entries(const Routes& before, const Routes& after) {
  const auto stays = [&](Lid lid) {
    return before.graph->subnet().lids.owner(lid) != no_port &&
           after.graph->subnet().lids.owner(lid) != no_port;
  };
  std::vector<std::uint32_t> moved(after.graph->size());
  for (const SwitchIndex at : after.graph->switches()) {
    const NodeIndex node = before.graph->topology().find_node(after.graph->node(at).guid());
    if (node == no_node) continue;
    const Lft& old = before.tables.of(before.graph->switch_of(node));
    const Lft& row = after.tables.of(at);
    for (std::size_t block = 0; block < std::min(old.block_count(), row.block_count()); ++block) {
      if (same_block(old.block(block), row.block(block))) continue;
      for (std::size_t lid = block * sizeof(LftBlock); lid < (block + 1) * sizeof(LftBlock); ++lid)
        moved[at] += old.entry(lid) != row.entry(lid) && stays(static_cast<Lid>(lid)) ? 1 : 0;
    }
  }
  return moved;
}

}  // namespace weft
