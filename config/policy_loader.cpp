#include "config/policy_loader.hpp"

#include "config/loader.hpp"
#include "config/partition_file.hpp"
#include "config/policy_file.hpp"
#include "core/stages/policy/policy_checks.hpp"

namespace weft {

void read_partitions_and_policy(Configuration& configuration, Tolerance& tolerance) {
  Diagnostics& diagnostics = tolerance.diagnostics();
  const FileOptions& files = configuration.options.files;
  const bool qos = configuration.options.qos.enabled;
  // To run without a partition file that was asked for would make every port a full member.
  if (auto text = read_optional_file(files.partition_config_file, Severity::error, diagnostics)) {
    configuration.files_read.push_back(files.partition_config_file);
    if (auto partitions = parse_partitions(std::move(*text), qos, diagnostics))
      configuration.partitions = std::move(partitions);
  }
  if (!qos) return;
  if (auto text = read_optional_file(files.qos_policy_file, Severity::warning, diagnostics)) {
    configuration.files_read.push_back(files.qos_policy_file);
    configuration.policy = parse_policy(std::move(*text), diagnostics);
  }
  if (configuration.policy && !diagnostics.has_errors())
    check_policy(*configuration.policy, *configuration.partitions, diagnostics);
}

}  // namespace weft
