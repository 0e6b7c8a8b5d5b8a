#include "core/stages/policy/compiled_policy.hpp"

#include "core/stages/policy/qos_setup.hpp"

namespace weft {

CompiledPolicy::CompiledPolicy(std::shared_ptr<const QosPolicy> policy, const Topology& topology,
                               const PKeyTables& pkeys)
    : policy_(std::move(policy)) {
  const GroupFinder finder(*policy_, topology, pkeys);
  finder.report_absent(diagnostics_);
  index_ = RuleIndex(*policy_, topology, finder);
  overrides_ = apply_scopes(*policy_, topology, finder, diagnostics_);
  for (const MatchRule& rule : policy_->rules)
    matches_.push_back({&rule, &policy_->levels[rule.level]});
  if (policy_->default_level) unmatched_.level = &policy_->levels[*policy_->default_level];
}

}  // namespace weft
