#include "config/policy_loader.hpp"

#include <algorithm>

#include "config/loader.hpp"
#include "config/partition_file.hpp"
#include "config/policy_file.hpp"
#include "core/stages/policy/policy_checks.hpp"

namespace weft {

namespace {

bool says_nothing(const SourceText& text) {
  return std::ranges::all_of(text.lines(),
                             [](std::string_view line) { return without_comment(line).empty(); });
}

/// A new master that has no partitions looks whether any were in force before it writes.
void read_partitions(Configuration& configuration, Tolerance& tolerance) {
  const std::string& path = configuration.options.files.partition_config_file;
  Diagnostics absence;
  auto text = read_optional_file(path, Severity::error,
                                 file_exists(path) ? tolerance.diagnostics() : absence);
  if (text) {
    configuration.files_read.push_back(path);
    Diagnostics& faults = says_nothing(*text) ? absence : tolerance.diagnostics();
    if (auto read = parse_partitions(std::move(*text), configuration.options.qos.enabled, faults))
      configuration.partitions = std::move(read);
  }
  tolerance.pass_over(absence,
                      "all ports may talk to each other, but Weft stops if it finds that "
                      "partitions were in force");
}

}  // namespace

void read_partitions_and_policy(Configuration& configuration, Tolerance& tolerance) {
  Diagnostics& diagnostics = tolerance.diagnostics();
  const FileOptions& files = configuration.options.files;
  read_partitions(configuration, tolerance);
  if (!configuration.options.qos.enabled) return;
  if (auto text = read_optional_file(files.qos_policy_file, Severity::warning, diagnostics)) {
    configuration.files_read.push_back(files.qos_policy_file);
    configuration.policy = parse_policy(std::move(*text), diagnostics);
  }
  if (configuration.policy && !diagnostics.has_errors())
    check_policy(*configuration.policy, *configuration.partitions, diagnostics);
}

}  // namespace weft
