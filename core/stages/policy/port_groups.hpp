#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/stages/partitions/pkey_tables.hpp"
#include "core/stages/policy/qos_policy.hpp"

namespace weft {

/// Finds the ports that a policy's groups stand for in one fabric.
class GroupFinder {
 public:
  GroupFinder(const QosPolicy& policy, const Topology& topology, const PKeyTables& pkeys);

  /// The end ports of a group, ascending. Any port of a switch stands for its port 0.
  std::vector<PortIndex> end_ports(const PortGroup& group) const;
  /// The ports of these groups, ascending. A switch brings all its ports, unless one is named.
  std::vector<PortIndex> ports(const GroupList& groups) const;
  /// Warns, once for each group, of GUIDs and names that no port has.
  void report_absent(Diagnostics& diagnostics) const;

 private:
  /// The end ports that a group lists in any way but by name. Some may be there twice.
  std::vector<PortIndex> listed(const PortGroup& group) const;
  std::span<const PortIndex> with_guids(NumberRange range) const;
  std::vector<PortIndex> named(const PortGroup::PortName& name) const;
  void add_partition_members(const PortGroup& group, std::vector<PortIndex>& found) const;

  const QosPolicy& policy_;
  const Topology& topology_;
  const PKeyTables& pkeys_;
  /// All end ports, by GUID.
  std::vector<PortIndex> end_ports_;
  /// By `PKeyTables::set_of`.
  std::vector<std::vector<PortIndex>> by_key_set_;
  std::unordered_multimap<std::string_view, NodeIndex> by_description_;
};

}  // namespace weft
