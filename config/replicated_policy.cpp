#include "config/replicated_policy.hpp"

#include "config/configuration_digests.hpp"
#include "config/option_table.hpp"
#include "config/partition_file.hpp"
#include "config/policy_file.hpp"

namespace weft {
namespace {

constexpr const char* partitions_key = "partition_config_file";
constexpr const char* qos_policy_key = "qos_policy_file";

/// The two files go by their content.
bool is_policy_value(const Option& option) {
  const std::string& key = option.key;
  return option.value.support <= Support::own && key != qos_policy_key &&
         (key.starts_with("qos") || key.starts_with("m_key") || key == "max_op_vls" ||
          key == "part_enforce" || key == "no_partition_enforcement" || key == "allow_both_pkeys");
}

std::optional<SourceText> inherited_file(const PolicyTexts& policy, const std::string& key) {
  const auto text = policy.find(key);
  if (text == policy.end()) return std::nullopt;
  return SourceText("the last master's " + key, text->second);
}

}  // namespace

PolicyTexts policy_of(const Configuration& configuration) {
  PolicyTexts policy;
  Options options = configuration.options;
  const OptionTable table(options);
  for (const Option* option : table.all()) {
    if (is_policy_value(*option)) policy[option->key] = option->value.show();
  }
  if (const auto& file = configuration.partitions->source) policy[partitions_key] = file->text();
  if (configuration.policy) policy[qos_policy_key] = configuration.policy->source->text();
  return policy;
}

std::shared_ptr<const Configuration> with_policy(const std::shared_ptr<const Configuration>& own,
                                                 const PolicyTexts& policy,
                                                 Diagnostics& diagnostics) {
  if (policy.empty() || policy == policy_of(*own)) return own;
  Configuration merged = *own;
  const OptionTable table(merged.options);
  for (const auto& [key, text] : policy) {
    const Option* const option = table.find_key(key);
    if (option != nullptr && is_policy_value(*option) && option->value.show() != text)
      option->value.read({.name = key, .text = text, .diagnostics = diagnostics});
  }
  auto partitions = inherited_file(policy, partitions_key);
  merged.partitions =
      partitions ? parse_partitions(std::move(*partitions), merged.options.qos.enabled, diagnostics)
                 : default_partitions();
  auto rules = inherited_file(policy, qos_policy_key);
  merged.policy = rules ? parse_policy(std::move(*rules), diagnostics) : nullptr;
  if (diagnostics.has_errors()) return own;

  const auto before = ConfigurationDigests::of(*own).by_key;
  for (const auto& [key, digest] : ConfigurationDigests::of(merged).by_key) {
    if (before.at(key) != digest) merged.inherited_keys.push_back(key);
  }
  return merged.inherited_keys.empty() ? own
                                       : std::make_shared<const Configuration>(std::move(merged));
}

}  // namespace weft
