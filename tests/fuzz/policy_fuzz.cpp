// Reads the input as a partition file and as a policy file, and puts what loads to use.
// `tests/fuzz/policy.dict` has the keywords; the conformance scenarios' files are good seeds.

#include <cstdlib>

#include "config/partition_file.hpp"
#include "config/policy_file.hpp"
#include "config/validation.hpp"
#include "core/stages/policy/policy_checks.hpp"
#include "tests/support/shapes.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {  // NOLINT
  using namespace weft;
  static const Topology topology = survey(testing::blueprint_of("ring:3,hosts=1"));
  const SourceText source("input", {reinterpret_cast<const char*>(data), size});

  Diagnostics of_partitions;
  Diagnostics of_policy;
  const auto partitions = parse_partitions(source, true, of_partitions);
  const auto policy = parse_policy(source, of_policy);
  if (!partitions != of_partitions.has_errors() || !policy != of_policy.has_errors()) std::abort();

  const Configuration configuration{.options = {.qos = {.enabled = true}},
                                    .partitions = partitions ? partitions : default_partitions(),
                                    .policy = policy};
  if (policy) check_policy(*policy, *configuration.partitions, of_policy);
  std::string said = of_partitions.to_string() + of_policy.to_string();
  if (partitions || policy) said += validate_against_fabric(configuration, topology).to_string();
  // Messages quote the input, and go to terminals.
  for (const char byte : said) {
    if (byte != '\n' && (byte < ' ' || byte > '~')) std::abort();
  }
  return 0;
}
