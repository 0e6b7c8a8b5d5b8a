#include "config/command_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <utility>

#include "config/option_table.hpp"
#include "config/text_file.hpp"
#include "core/base/text.hpp"

namespace weft {
namespace {

namespace po = boost::program_options;

constexpr const char* see_help = "--help lists the flags";

po::options_description describe_flags() {
  po::options_description flags;
  for (const Option* option : default_options().all()) {
    const Flag& flag = option->flag;
    if (flag.name.empty()) continue;
    std::string names(flag.name);
    if (flag.letter != 0) names += {',', flag.letter};
    flags.add_options()(names.c_str(), new po::untyped_value(flag.argument.empty()));
  }
  return flags;
}

/// OpenSM also takes `-?`, and long names after a single dash.
std::pair<std::string, std::string> single_dash_flag(const std::string& word) {
  if (word == "-?") return {"help", ""};
  if (word.size() < 3 || word[0] != '-') return {};
  const std::size_t equals = std::min(word.find('='), word.size());
  std::string name = word.substr(1, equals - 1);
  if (default_options().find_flag(name) == nullptr) return {};
  return {std::move(name), word.substr(std::min(equals + 1, word.size()))};
}

/// OpenSM ignores such a word. A number is not shown, since it may be a key.
void report_stray(const std::string& word, Diagnostics& diagnostics) {
  const bool is_number = parse_number(word) || parse_number("0x" + word);
  const std::string cause = (is_number ? "a number" : fmt::format("'{:.80}'", printable(word))) +
                            " follows no flag that takes an argument";
  // It may be the file that holds the partitions or the keys.
  if (file_exists(word)) return diagnostics.error({}, cause, "a file needs a flag, such as -F");
  diagnostics.warning({}, cause + "; it is ignored", see_help);
}

/// Names the flag alone: what comes with a misspelt `--smkey` is a secret.
void refuse_unknown(const po::option& unknown, Diagnostics& diagnostics) {
  const std::string& name = unknown.string_key;
  if (name.starts_with('-')) {
    return diagnostics.error({}, fmt::format("unknown flag {:.2}", printable(name)), see_help);
  }
  std::vector<std::string_view> known;
  for (const Option* option : default_options().all()) {
    if (option->flag.name.size() > 1) known.push_back(option->flag.name);
  }
  std::string hint = see_help;
  if (const Option* key = default_options().find_key(name)) {
    hint = key->flag.name.empty() ? fmt::format("{} is an option of opensm.conf", key->key)
                                  : fmt::format("did you mean --{}?", key->flag.name);
  } else if (const auto closest = closest_word(name, known)) {
    hint = fmt::format("did you mean --{}?", *closest);
  }
  diagnostics.error({}, fmt::format("unknown flag --{:.80}", printable(name)), hint);
}

void take(const po::option& given, CommandLine& line) {
  using enum CommandLine::Action;
  const std::string& name = given.string_key;
  std::string argument = given.value.empty() ? "" : given.value.front();
  if (name == "help") {
    line.action = help;
  } else if (name == "version") {
    line.action = std::max(line.action, version);
  } else if (name == "check-config") {
    line.action = std::max(line.action, check_config);
  } else if (name == "create-config") {
    line.action = std::max(line.action, create_config);
    line.create_config_path = std::move(argument);
  } else if (name == "config") {
    line.config_path = std::move(argument);
  } else {
    line.flags.push_back({name, std::move(argument)});
  }
}

}  // namespace

std::optional<CommandLine> parse_command_line(std::span<const char* const> arguments,
                                              Diagnostics& diagnostics) {
  const po::options_description flags = describe_flags();
  std::vector<po::option> found;
  try {
    found = po::command_line_parser(std::vector<std::string>(arguments.begin(), arguments.end()))
                .options(flags)
                .extra_parser(single_dash_flag)
                .allow_unregistered()
                .run()
                .options;
  } catch (const po::error& error) {
    diagnostics.error({}, error.what(), see_help);
    return std::nullopt;
  }
  CommandLine line;
  for (const po::option& given : found) {
    if (given.position_key >= 0) {
      report_stray(given.value.front(), diagnostics);
    } else if (given.unregistered) {
      refuse_unknown(given, diagnostics);
    } else {
      take(given, line);
    }
    if (diagnostics.has_errors()) return std::nullopt;
  }
  return line;
}

}  // namespace weft
