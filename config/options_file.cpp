#include "config/options_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "config/qos_values.hpp"
#include "core/base/text.hpp"

namespace weft {
namespace {

/// Keys of vendors' builds that only look like misspellings of ours.
constexpr std::array<std::string_view, 9> lookalikes{
    "force_link_speed_ext2",    "max_op_vls_ca", "max_op_vls_sw",    "max_op_vls_rtr",
    "n2n_max_outstanding_mads", "sm_db_dump",    "topo_policy_file", "rch_policy_file",
    "vs_max_outstanding_mads"};

bool is_name(std::string_view word) {
  const auto fits = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || byte == '_' || byte == '-' || byte == '.';
  };
  return !word.empty() && word.size() <= 80 && std::ranges::all_of(word, fits) &&
         std::isalpha(static_cast<unsigned char>(word[0])) != 0;
}

std::string_view unquoted(std::string_view text) {
  while (text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0]) {
    text = trimmed(text.substr(1, text.size() - 2));
  }
  return text;
}

std::string lower_case(std::string_view word) {
  std::string lower(word);
  for (char& letter : lower) letter = std::tolower(static_cast<unsigned char>(letter));
  return lower;
}

/// Whether to run with another value could open a partition, misprogram QoS or lock a port out.
bool is_vital(const Option& option) {
  constexpr std::array<std::string_view, 10> vital{"guid",
                                                   "subnet_prefix",
                                                   "m_key_lease_period",
                                                   "m_key_protection_level",
                                                   "qos",
                                                   "partition_config_file",
                                                   "torus_config",
                                                   "qos_policy_file",
                                                   "m_key_per_port",
                                                   "allowed_sm_guids"};
  return option.value.support <= Support::own &&
         (option.value.is_secret || std::ranges::count(vital, option.key) > 0);
}

/// A short first word names a subject: `cc_key_lease_period` is no slip for `m_key_lease_period`.
bool has_other_subject(std::string_view key, std::string_view known) {
  const std::size_t end = key.find('_');
  return end <= 3 && !known.starts_with(key.substr(0, end + 1));
}

class OptionsReader {
 public:
  OptionsReader(const SourceText& source, Options& options, Tolerance& tolerance)
      : source_(source),
        options_(options),
        table_(options),
        tolerance_(tolerance),
        diagnostics_(tolerance.diagnostics()) {
    for (const Option* option : table_.all()) {
      if (!option->key.empty()) known_.emplace_back(option->key);
    }
  }

  bool has_given_up() const { return diagnostics_.saturated() || unknown_ > unknown_key_limit; }

  OptionsFileNotes take_notes() { return std::move(notes_); }

  void read_line(std::string_view line) {
    const std::string_view key = line.substr(0, line.find_first_of(" \t\v\f=:"));
    const std::string_view value = trimmed(line.substr(key.size()));
    if (const Option* option = table_.find_key(key)) return read_known(*option, key, value);
    if (is_name(key) && !value.empty()) return read_unknown(key, value);
    diagnostics_.warning(bare_location(line),
                         "this line is not an option and a value; it is ignored",
                         "a comment begins with #");
  }

 private:
  /// Without the line, which may hold a secret under a misspelt name.
  SourceLocation bare_location(std::string_view part) const {
    SourceLocation where = source_.locate(part);
    where.excerpt.clear();
    return where;
  }

  void read_known(const Option& option, std::string_view key, std::string_view value) {
    const std::string before = option.value.show();
    Diagnostics found;
    const Assignment given{option.key, unquoted(value), &source_, option.value.is_secret, found};
    // OpenSM skips such a line, so to obey it would change a fabric that has run without it.
    if (value.starts_with('=') || value.starts_with(':')) {
      given.refuse(
          value, fmt::format("only blanks separate an option from its value, not '{}'", value[0]));
    } else {
      option.value.read(given);
    }
    if (found.has_errors()) return take_fault(option, before, found);
    const auto [earlier, is_first] = notes_.key_lines.try_emplace(option.key);
    if (!is_first && !option.value.repeats && option.value.support <= Support::own &&
        option.value.show() != before)
      given.warn(key, fmt::format("this value replaces the one on line {}", earlier->second.line));
    earlier->second = bare_location(key);
    tolerance_.insist(found);
  }

  void take_fault(const Option& option, const std::string& before, const Diagnostics& found) {
    if (is_vital(option)) return tolerance_.insist(found);
    // The other engines of a list still count, as in OpenSM.
    if (option.key == "routing_engine") return tolerance_.pass_over(found, "it is skipped");
    Diagnostics none;
    if (option.value.show() != before) option.value.read({.text = before, .diagnostics = none});
    if (option.key.starts_with("qos_")) {
      for (const Diagnostic& each : found.all()) notes_.qos_faults.add(each);
    } else if (option.value.is_secret || option.value.repeats || before == unset_value) {
      tolerance_.pass_over(found, "the line is skipped");
    } else {
      tolerance_.pass_over(found, fmt::format("the value stays {}", before));
    }
  }

  void read_unknown(std::string_view key, std::string_view value) {
    const std::string name = lower_case(key);
    auto& values = options_.other_keys[name];
    values.emplace_back(value);
    if (values.size() > 1) return;
    if (++unknown_ > unknown_key_limit) {
      return diagnostics_.error(bare_location(key),
                                fmt::format("more than {} unknown options", unknown_key_limit),
                                "is this file an opensm.conf?");
    }
    if (std::ranges::count(lookalikes, name) != 0) return;
    const Option* by_flag = table_.find_flag(name);
    std::string_view meant = closest_word(name, known_).value_or("");
    if (!meant.empty() && has_other_subject(name, meant)) meant = {};
    if (by_flag != nullptr && !by_flag->key.empty()) meant = by_flag->key;
    if (meant.empty()) return;
    diagnostics_.warning(bare_location(key), fmt::format("unknown option '{}' is ignored", name),
                         fmt::format("did you mean '{}'?", meant));
  }

  const SourceText& source_;
  Options& options_;
  const OptionTable table_;
  Tolerance& tolerance_;
  Diagnostics& diagnostics_;
  std::vector<std::string_view> known_;
  OptionsFileNotes notes_;
  std::size_t unknown_ = 0;
};

}  // namespace

OptionsFileNotes read_options_file(const SourceText& source, Options& options,
                                   Tolerance& tolerance) {
  OptionsReader reader(source, options, tolerance);
  for (const std::string_view line : source.lines()) {
    if (reader.has_given_up()) break;
    if (const auto content = without_comment(line); !content.empty()) reader.read_line(content);
  }
  if (std::exchange(options.no_partition_enforcement, false)) {
    options.partitions.part_enforce = Enforcement::off;
  }
  OptionsFileNotes notes = reader.take_notes();
  if (!notes.qos_faults.has_errors())
    check_share_keys(options.qos, notes.key_lines, notes.qos_faults);
  return notes;
}

bool is_default_path(std::string_view path, std::string_view initial) {
  constexpr std::string_view own_folder = "/etc/opensm/";
  constexpr std::array<std::string_view, 5> folders{own_folder, "/etc/rdma/", "/etc/ofed/",
                                                    "/usr/etc/opensm/", "/usr/local/etc/opensm/"};
  if (!initial.starts_with(own_folder)) return false;
  initial.remove_prefix(own_folder.size());
  return path.ends_with(initial) &&
         std::ranges::count(folders, path.substr(0, path.size() - initial.size())) > 0;
}

}  // namespace weft
