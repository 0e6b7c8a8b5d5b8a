#pragma once

#include <memory>

#include "core/stages/partitions/pkey_tables.hpp"
#include "core/stages/policy/qos_policy.hpp"
#include "core/stages/policy/rule_index.hpp"
#include "core/stages/qos/qos_tables.hpp"

namespace weft {

/// The level that a policy gives a query, and why. Both point into the `QosPolicy`.
struct PolicyMatch {
  /// Null if no rule matches.
  const MatchRule* rule = nullptr;
  /// Null if there is no default level either.
  const QosLevel* level = nullptr;
};

/// A policy bound to the ports of one topology. It never changes.
class CompiledPolicy {
 public:
  CompiledPolicy(std::shared_ptr<const QosPolicy> policy, const Topology& topology,
                 const PKeyTables& pkeys);

  const QosPolicy& policy() const { return *policy_; }
  /// What `qos-setup` sets, for `QosTables`.
  const QosOverrides& overrides() const { return overrides_; }
  /// Warnings of ports that are not in the fabric, and of scopes that select none.
  const Diagnostics& diagnostics() const { return diagnostics_; }

  /// The part of matching that all pairs of ports in one query share.
  RuleIndex::Selection select(const QueryTraits& traits) const { return index_.select(traits); }
  /// End ports for which this is the same match the same rules.
  std::uint64_t class_of(PortIndex port) const { return index_.class_of(port); }
  /// The level between two end ports.
  PolicyMatch match(const RuleIndex::Selection& query, PortIndex source,
                    PortIndex destination) const {
    const std::uint32_t rule = index_.first_match(query, source, destination);
    return rule == RuleIndex::no_rule ? unmatched_ : matches_[rule];
  }

 private:
  std::shared_ptr<const QosPolicy> policy_;
  RuleIndex index_;
  /// By rule.
  std::vector<PolicyMatch> matches_;
  PolicyMatch unmatched_;
  QosOverrides overrides_;
  Diagnostics diagnostics_;
};

}  // namespace weft
