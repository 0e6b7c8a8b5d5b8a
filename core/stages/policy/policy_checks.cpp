#include "core/stages/policy/policy_checks.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"

namespace weft {
namespace {

bool covers(const RangeSet& wide, const RangeSet& narrow) {
  return wide.empty() || (!narrow.empty() && wide.covers(narrow));
}

class Checker {
 public:
  Checker(const QosPolicy& policy, const PartitionConfig& partitions, Diagnostics& diagnostics)
      : policy_(policy), partitions_(partitions), diagnostics_(diagnostics) {
    std::vector<NumberRange> keys;
    for (const Partition& partition : partitions.partitions) {
      keys.push_back({raw(partition.pkey), raw(partition.pkey)});
      names_.insert(partition.name);
    }
    keys_ = RangeSet(std::move(keys));
  }

  void check() {
    for (const PortGroup& group : policy_.groups) summaries_.push_back(check_group(group));
    for (const MatchRule& rule : policy_.rules) check_rule(rule);
    for (const Partition& partition : partitions_.partitions) check_ipoib(partition);
  }

 private:
  /// What can be told of a group without a fabric.
  struct Summary {
    RangeSet guids;
    bool only_guids = false;
    bool has_all = false;
    bool is_empty = false;
  };

  Summary check_group(const PortGroup& group) {
    bool has_partition = keys_.overlaps(group.pkeys);
    for (const auto& [name, offset] : group.partitions) {
      has_partition |= names_.contains(name);
      if (names_.contains(name)) continue;
      diagnostics_.warning(policy_.locate(offset),
                           fmt::format("no partition is named '{}'", printable(name)),
                           "a partition keeps the name of its first definition, letter case too");
    }
    std::vector<NumberRange> guids(group.guids.size());
    std::ranges::transform(group.guids, guids.begin(), &PortGroup::Guids::range);
    const bool only_guids = !has_partition && group.port_names.empty() && group.node_types.empty();
    return {.guids = RangeSet(std::move(guids)),
            .only_guids = only_guids,
            .has_all = std::ranges::count(group.node_types, PortSelector::all) != 0,
            .is_empty = only_guids && group.guids.empty()};
  }

  bool covers_ports(const GroupList& wide, const GroupList& narrow) const {
    const auto has_all = [&](std::uint32_t group) { return summaries_[group].has_all; };
    const auto is_covered = [&](std::uint32_t part) {
      return std::ranges::any_of(wide, [&](std::uint32_t whole) {
        return whole == part || (summaries_[part].only_guids &&
                                 summaries_[whole].guids.covers(summaries_[part].guids));
      });
    };
    return wide.empty() || std::ranges::any_of(wide, has_all) ||
           (!narrow.empty() && std::ranges::all_of(narrow, is_covered));
  }

  /// Whether every query that `later` matches is matched by `earlier`.
  bool shadows(const MatchRule& earlier, const MatchRule& later) const {
    return covers(earlier.service_ids, later.service_ids) && covers(earlier.pkeys, later.pkeys) &&
           covers(earlier.qos_classes, later.qos_classes) &&
           covers_ports(earlier.sources, later.sources) &&
           covers_ports(earlier.destinations, later.destinations);
  }

  bool has_no_port(const GroupList& groups) const {
    return !groups.empty() &&
           std::ranges::all_of(groups, [&](auto group) { return summaries_[group].is_empty; });
  }

  void check_rule(const MatchRule& rule) {
    const auto never = [&](std::string_view outcome, std::string cause, std::string hint = {}) {
      diagnostics_.warning(rule.where, fmt::format("this rule can never {}: {}", outcome, cause),
                           std::move(hint));
    };
    const QosLevel& level = policy_.levels[rule.level];
    if (has_no_port(rule.sources) || has_no_port(rule.destinations))
      return never("match", "its port groups are empty");
    if (!rule.pkeys.empty() && !keys_.overlaps(rule.pkeys))
      return never("match", "no partition has any of its P_Keys");
    for (const MatchRule* earlier = policy_.rules.data(); earlier != &rule; ++earlier) {
      if (!shadows(*earlier, rule)) continue;
      return never("match",
                   fmt::format("that of line {} takes all its queries", earlier->where.line),
                   rule.is_ulp && !earlier->is_ulp ? "qos-match-rules come before qos-ulps"
                                                   : "put the narrower rule first");
    }
    if (!level.pkeys.empty() && !level.pkeys.overlaps(rule.pkeys.empty() ? keys_ : rule.pkeys)) {
      never("yield a path",
            fmt::format("its level, of line {}, allows none of {} P_Keys", level.where.line,
                        rule.pkeys.empty() ? "the partitions'" : "its"));
    }
  }

  /// IPoIB asks for its paths by P_Key, with no service ID.
  void check_ipoib(const Partition& partition) {
    const auto broadcast = std::ranges::find_if(partition.groups, &DeclaredGroup::is_broadcast);
    if (broadcast == partition.groups.end() || !policy_.default_level) return;
    const auto differs = [&](const QosLevel& level, const SourceLocation& where) {
      if (level.sl.value_or(broadcast->sl) == broadcast->sl) return false;
      const std::string origin = broadcast->where.brief();
      diagnostics_.warning(
          where,
          fmt::format("IPoIB unicast in partition {} gets SL {} here, but its broadcast group has "
                      "SL {} ({})",
                      partition.pkey, *level.sl, broadcast->sl,
                      origin.empty() ? "there is no partition file" : origin),
          fmt::format("give the partition sl={}", *level.sl));
      return true;
    };
    for (const MatchRule& rule : policy_.rules) {
      if (!rule.service_ids.empty() || !rule.qos_classes.empty()) continue;
      const bool names_key = rule.pkeys.contains(raw(partition.pkey));
      const bool takes_all = (names_key || rule.pkeys.empty()) && covers_ports(rule.sources, {}) &&
                             covers_ports(rule.destinations, {});
      if ((names_key || takes_all) && differs(policy_.levels[rule.level], rule.where)) return;
      if (takes_all) return;
    }
    const QosLevel& fallback = policy_.levels[*policy_.default_level];
    differs(fallback, fallback.where);
  }

  const QosPolicy& policy_;
  const PartitionConfig& partitions_;
  Diagnostics& diagnostics_;
  RangeSet keys_;
  std::set<std::string_view> names_;
  std::vector<Summary> summaries_;
};

}  // namespace

void check_policy(const QosPolicy& policy, const PartitionConfig& partitions,
                  Diagnostics& diagnostics) {
  Checker(policy, partitions, diagnostics).check();
}

}  // namespace weft
