#include "core/stages/policy/port_groups.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace weft {
namespace {

std::vector<PortIndex> sorted_once(std::vector<PortIndex> ports) {
  std::ranges::sort(ports);
  ports.erase(std::ranges::unique(ports).begin(), ports.end());
  return ports;
}

}  // namespace

GroupFinder::GroupFinder(const QosPolicy& policy, const Topology& topology, const PKeyTables& pkeys)
    : policy_(policy), topology_(topology), pkeys_(pkeys), by_key_set_(pkeys.set_count()) {
  if (policy.groups.empty()) return;
  std::vector<std::pair<Guid, PortIndex>> by_guid;
  for (const PortIndex port : topology.end_ports()) {
    by_guid.emplace_back(topology.port(port).guid, port);
    by_key_set_[pkeys.set_of(port)].push_back(port);
  }
  // Nodes are in the order of their GUIDs, and most often their ports are too.
  if (!std::ranges::is_sorted(by_guid)) std::ranges::sort(by_guid);
  std::ranges::copy(by_guid | std::views::values, std::back_inserter(end_ports_));
  const auto names_no_port = [](const PortGroup& group) { return group.port_names.empty(); };
  if (std::ranges::all_of(policy.groups, names_no_port)) return;
  for (const NodeIndex node : topology.node_indices())
    by_description_.emplace(trimmed(topology.node(node).label()), node);
}

std::span<const PortIndex> GroupFinder::with_guids(NumberRange range) const {
  const auto guid = [this](PortIndex port) { return raw(topology_.port(port).guid); };
  return {std::ranges::lower_bound(end_ports_, range.first, {}, guid),
          std::ranges::upper_bound(end_ports_, range.last, {}, guid)};
}

std::vector<PortIndex> GroupFinder::named(const PortGroup::PortName& name) const {
  std::vector<PortIndex> found;
  for (auto [at, end] = by_description_.equal_range(name.description); at != end; ++at) {
    const Node& node = topology_.node(at->second);
    if (name.number <= node.info.port_count && topology_.port(node.port(name.number)).seen)
      found.push_back(node.port(name.number));
  }
  return found;
}

void GroupFinder::add_partition_members(const PortGroup& group,
                                        std::vector<PortIndex>& found) const {
  if (group.pkeys.empty() && group.partitions.empty()) return;
  const auto is_listed = [&](PKey key) {
    return group.pkeys.contains(raw(base_of(key))) ||
           std::ranges::count(group.partitions, pkeys_.partition(key)->name,
                              &PortGroup::PartitionName::name) != 0;
  };
  for (const auto& ports : by_key_set_) {
    if (!ports.empty() && std::ranges::any_of(pkeys_.keys(ports.front()), is_listed))
      found.insert(found.end(), ports.begin(), ports.end());
  }
}

std::vector<PortIndex> GroupFinder::listed(const PortGroup& group) const {
  std::vector<PortIndex> found;
  std::vector<NumberRange> ranges(group.guids.size());
  std::ranges::transform(group.guids, ranges.begin(), &PortGroup::Guids::range);
  const RangeSet guids(std::move(ranges));
  for (const NumberRange& range : guids.ranges())
    std::ranges::copy(with_guids(range), std::back_inserter(found));
  for (const PortSelector type : group.node_types) {
    std::ranges::copy_if(end_ports_, std::back_inserter(found),
                         [&](PortIndex port) { return selects(type, topology_, port); });
  }
  add_partition_members(group, found);
  return found;
}

std::vector<PortIndex> GroupFinder::end_ports(const PortGroup& group) const {
  std::vector<PortIndex> found = listed(group);
  for (const auto& name : group.port_names) {
    for (const PortIndex port : named(name)) found.push_back(topology_.end_port_of(port));
  }
  return sorted_once(std::move(found));
}

std::vector<PortIndex> GroupFinder::ports(const GroupList& groups) const {
  std::vector<PortIndex> found;
  for (const std::uint32_t index : groups) {
    const PortGroup& group = policy_.groups[index];
    for (const PortIndex port : listed(group)) {
      const Node& node = topology_.node_of(port);
      const unsigned count = node.is_switch() ? node.info.port_count + 1 : 1;
      for (unsigned offset = 0; offset < count; ++offset) found.push_back(port + offset);
    }
    for (const auto& name : group.port_names)
      std::ranges::copy(named(name), std::back_inserter(found));
  }
  return sorted_once(std::move(found));
}

void GroupFinder::report_absent(Diagnostics& diagnostics) const {
  for (const PortGroup& group : policy_.groups) {
    Diagnostic first{.severity = Severity::warning, .hint = "a port joins when it appears"};
    std::size_t absent = 0;
    for (const auto& [range, offset] : group.guids) {
      if (!with_guids(range).empty() || absent++ != 0) continue;
      first.where = policy_.locate(offset);
      first.cause = fmt::format("no port in the fabric has the GUID {}", Guid{range.first});
      if (range.last != range.first) first.cause += fmt::format(" to {}", Guid{range.last});
      if (const NodeIndex node = topology_.find_node(Guid{range.first}); node != no_node)
        first.hint =
            fmt::format("this is the node GUID of {}: list its port GUID", topology_.name(node));
    }
    for (const auto& name : group.port_names) {
      if (!named(name).empty() || absent++ != 0) continue;
      first.where = policy_.locate(name.offset);
      first.cause = fmt::format("port {} of \"{}\" is not in the fabric", name.number,
                                printable(name.description));
    }
    if (absent > 1)
      first.cause += fmt::format(", and {} more of this group are absent", absent - 1);
    if (absent > 0) diagnostics.add(std::move(first));
  }
}

}  // namespace weft
