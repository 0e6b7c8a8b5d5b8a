#include "config/options_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <unordered_map>
#include <utility>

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

bool is_off(std::string_view value) {
  const bool is_zero = value.find_first_not_of("0xX") == std::string_view::npos;
  return is_zero || value == "-1" || parse_boolean(value) == false ||
         equal_ignoring_case(value, unset_value) || equal_ignoring_case(value, "none");
}

bool means_the_same(std::string_view value, std::string_view initial) {
  return value == initial || is_default_path(value, initial) ||
         (parse_number(value) && parse_number(value) == parse_number(initial)) ||
         (parse_boolean(value) && parse_boolean(value) == parse_boolean(initial));
}

class OptionsReader {
 public:
  OptionsReader(const SourceText& source, Options& options, Diagnostics& diagnostics)
      : source_(source), options_(options), table_(options), diagnostics_(diagnostics) {
    for (const Option* option : table_.all()) {
      if (!option->key.empty()) known_.emplace_back(option->key);
    }
  }

  bool has_given_up() const { return diagnostics_.saturated() || unknown_ > unknown_key_limit; }

  void read_line(std::string_view line) {
    const std::string_view key = line.substr(0, line.find_first_of(" \t\v\f=:"));
    const std::string_view value = trimmed(line.substr(key.size()));
    if (const Option* option = table_.find_key(key)) return read_known(*option, key, value);
    if (is_name(key) && !value.empty()) return read_unknown(key, value);
    diagnostics_.warning(bare_location(line), "this line is not a key and a value, and is ignored",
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
    const Assignment given{option.key, unquoted(value), &source_, option.value.is_secret,
                           diagnostics_};
    // OpenSM skips such a line, so to obey it would change a fabric that has run without it.
    if (value.starts_with('=') || value.starts_with(':')) {
      return given.refuse(
          value, fmt::format("only blanks separate a key from its value, not '{}'", value[0]));
    }
    const auto [earlier, is_first] = seen_.try_emplace(&option, key);
    const std::string before = is_first ? "" : option.value.show();
    option.value.read(given);
    const bool works = option.value.support <= Support::own;
    if (!is_first && works && option.value.show() != before) {
      given.warn(key, fmt::format("this value replaces the one on line {}",
                                  source_.locate(earlier->second).line));
    }
    earlier->second = key;
  }

  void read_unknown(std::string_view key, std::string_view value) {
    const std::string name = lower_case(key);
    auto& values = options_.other_keys[name];
    values.emplace_back(value);
    if (values.size() > 1) return;
    if (++unknown_ > unknown_key_limit) {
      return diagnostics_.error(bare_location(key),
                                fmt::format("more than {} unknown keys", unknown_key_limit),
                                "is this file an opensm.conf?");
    }
    if (std::ranges::count(lookalikes, name) != 0) return;
    const Option* by_flag = table_.find_flag(name);
    auto meant = closest_word(name, known_);
    if (by_flag != nullptr && !by_flag->key.empty()) meant = by_flag->key;
    if (!meant) return;
    diagnostics_.warning(bare_location(key), fmt::format("unknown key '{}' is ignored", name),
                         fmt::format("did you mean '{}'?", *meant));
  }

  const SourceText& source_;
  Options& options_;
  const OptionTable table_;
  Diagnostics& diagnostics_;
  std::vector<std::string_view> known_;
  /// Where each key last stood.
  std::unordered_map<const Option*, std::string_view> seen_;
  std::size_t unknown_ = 0;
};

}  // namespace

void read_options_file(const SourceText& source, Options& options, Diagnostics& diagnostics) {
  OptionsReader reader(source, options, diagnostics);
  for (const std::string_view line : source.lines()) {
    if (reader.has_given_up()) break;
    if (const auto content = without_comment(line); !content.empty()) reader.read_line(content);
  }
  if (std::exchange(options.no_partition_enforcement, false)) {
    options.partitions.part_enforce = Enforcement::off;
  }
}

std::vector<std::string> keys_not_honoured(const Options& options) {
  std::vector<std::string> keys;
  for (const auto& [key, values] : options.other_keys) {
    const Option* known = default_options().find_key(key);
    const bool is_harmless =
        known != nullptr && (known->value.support != Support::not_honoured ||
                             means_the_same(values.back(), known->value.show()));
    if (!is_harmless && !is_off(values.back())) keys.push_back(key);
  }
  return keys;
}

bool is_default_path(std::string_view path, std::string_view initial) {
  if (!initial.starts_with("/etc/") || !path.ends_with(initial)) return false;
  path.remove_suffix(initial.size());
  return path.empty() || path == "/usr" || path == "/usr/local";
}

}  // namespace weft
