#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/fabric/mad/tables.hpp"
#include "core/stages/partitions/partition_config.hpp"
#include "core/stages/policy/range_set.hpp"

namespace weft {

/// Indices into `QosPolicy::groups`, ascending.
using GroupList = std::vector<std::uint32_t>;

/// A `port-group`: the union of all that it lists. An `offset` is for `QosPolicy::locate`.
struct PortGroup {
  struct Guids {
    NumberRange range;
    std::uint32_t offset = 0;
  };

  /// `description/Pnumber`.
  struct PortName {
    std::string description;
    PortNumber number = 0;
    std::uint32_t offset = 0;
  };

  struct PartitionName {
    std::string name;
    std::uint32_t offset = 0;
  };

  /// Empty for the GUIDs of a `qos-ulps` line.
  std::string name;
  std::vector<Guids> guids;
  std::vector<PortName> port_names;
  std::vector<PartitionName> partitions;
  /// Without membership bits, as all P_Keys of a policy are.
  RangeSet pkeys;
  std::vector<PortSelector> node_types;
  SourceLocation where;
};

/// A `qos-level`, or the SL of a `qos-ulps` line.
struct QosLevel {
  /// For a `qos-ulps` line, its ULP.
  std::string name;
  std::optional<Sl> sl;
  std::optional<Mtu> mtu_limit;
  std::optional<Rate> rate_limit;
  std::optional<std::uint8_t> packet_life;
  /// The partitions that its paths may use; empty for any.
  RangeSet pkeys;
  SourceLocation where;
};

/// A `qos-match-rule` or a `qos-ulps` line. A query must meet every criterion that is not empty.
struct MatchRule {
  /// Its `use:` text, or the criteria of a `qos-ulps` line as written.
  std::string use;
  GroupList sources;
  GroupList destinations;
  RangeSet service_ids;
  RangeSet qos_classes;
  RangeSet pkeys;
  /// An index into `QosPolicy::levels`.
  std::uint32_t level = 0;
  bool is_ulp = false;
  SourceLocation where;
};

/// A `vlarb-scope` of `qos-setup`.
struct VlArbScope {
  GroupList groups;
  /// Selects the ports that are cabled to these groups.
  GroupList across;
  std::optional<std::uint8_t> high_limit;
  std::optional<VlArbTable> high;
  std::optional<VlArbTable> low;
  SourceLocation where;
};

/// An `sl2vl-scope` of `qos-setup`.
struct Sl2VlScope {
  /// Ports by their numbers or by the group at the far end of their cables. Neither means all.
  struct Side {
    RangeSet numbers;
    GroupList across;
  };

  /// Empty for every node.
  GroupList groups;
  Side from;
  Side to;
  Sl2VlMap map{};
  SourceLocation where;
};

/// A QoS policy as its file declares it, with names resolved. It knows nothing of the fabric.
struct QosPolicy {
  /// Limits of one policy, which bound the memory of its index.
  static constexpr std::size_t most_rules = 16'384;
  static constexpr std::size_t most_ranges_in_rules = 50'000;

  std::vector<PortGroup> groups;
  std::vector<QosLevel> levels;
  /// In the order of precedence: `qos-match-rules`, then `qos-ulps`.
  std::vector<MatchRule> rules;
  /// The level of queries that match no rule. A policy of only `qos-setup` has none.
  std::optional<std::uint32_t> default_level;
  /// Where scopes overlap, the later decides.
  std::vector<VlArbScope> vlarb_scopes;
  std::vector<Sl2VlScope> sl2vl_scopes;
  std::shared_ptr<const SourceText> source;

  SourceLocation locate(std::uint32_t offset) const {
    return source ? source->locate(source->text().substr(offset)) : SourceLocation{};
  }
};

}  // namespace weft
