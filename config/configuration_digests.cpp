#include "config/configuration_digests.hpp"

#include <boost/crc.hpp>
#include <filesystem>

#include "config/option_table.hpp"
#include "config/text_file.hpp"
#include "core/stages/partitions/partition_config.hpp"
#include "core/stages/policy/qos_policy.hpp"

namespace weft {
namespace {

using Crc64 = boost::crc_optimal<64, 0x42f0'e1eb'a9ea'3693, ~0ULL, ~0ULL, true, true>;

bool belongs_to_one_host(const OptionSection& section, const Option& option) {
  constexpr std::array<std::string_view, 6> titles{
      "Program",  "Partition API", "Control socket and metrics",
      "Failover", "Cluster",       "Log and dumps"};
  return std::ranges::count(titles, section.title) > 0 || option.key == "sa_db_file" ||
         option.key == "node_name_map_name";
}

std::string words_of(const SourceText* source) {
  std::string words;
  if (source == nullptr) return words;
  for (const std::string_view line : source->lines()) {
    for (const std::string_view word : split(without_comment(line))) (words += word) += ' ';
  }
  return words;
}

/// Empty for a file that is not in use.
std::string content_of(const Configuration& configuration, const Option& option) {
  if (option.key == "partition_config_file")
    return words_of(configuration.partitions->source.get());
  if (option.key == "qos_policy_file")
    return configuration.policy ? words_of(configuration.policy->source.get()) : "";
  const std::string path = option.value.show();
  if (!file_exists(path)) return {};
  Diagnostics ignored;
  if (const auto source = read_text_file(path, ignored)) return words_of(&*source);
  // A dump of tables is too large to read twice.
  std::error_code error;
  return std::to_string(std::filesystem::file_size(path, error));
}

/// Members of two releases compare digests, so a default counts as the one it was at first.
std::string first_default_of(const std::string& key) {
  return key == "max_wire_smps" ? "64" : default_options().find_key(key)->value.show();
}

std::string value_of(const Option& option) {
  const std::string value = option.value.show();
  const bool is_default = value == default_options().find_key(option.key)->value.show();
  return is_default ? first_default_of(option.key) : value;
}

}  // namespace

ConfigurationDigests ConfigurationDigests::of(const Configuration& configuration) {
  Options options = configuration.options;
  const OptionTable table(options);
  ConfigurationDigests digests;
  std::uint64_t open = 0;
  for (const OptionSection& section : table.sections()) {
    // These keys program nothing, and the first release leaves them out.
    if (section.title == "Performance manager") continue;
    // The first release leaves these keys out, and while it is off they do nothing here either.
    if (section.title == "Congestion control" && !options.congestion.enabled) continue;
    for (const Option& option : section.options) {
      const bool works = option.value.support <= Support::own;
      if (option.key.empty() || !works || belongs_to_one_host(section, option)) continue;
      const bool is_file = option.value.allowed == "a path";
      const std::string value = is_file ? content_of(configuration, option) : value_of(option);
      Crc64 crc;
      crc.process_bytes(option.key.c_str(), option.key.size() + 1);
      crc.process_bytes(value.data(), value.size());
      digests.by_key[option.key] = crc.checksum();
      if (value == (is_file ? "" : first_default_of(option.key))) continue;
      digests.all += crc.checksum();
      if (!option.value.is_secret) open += crc.checksum();
    }
  }
  digests.open = static_cast<std::uint32_t>(open) | 1;
  return digests;
}

}  // namespace weft
