#pragma once

#include <map>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace weft::cli {

/// Exit statuses, the same for every command.
enum class Exit { success = 0, negative_answer = 1, bad_input = 2, done_in_part = 3 };

/// One run of a command: what was typed after its name, and where to print.
struct Invocation {
  /// As many as the command names, less any that are optional.
  std::vector<std::string> operands;
  /// The values of the options that were given, by name. Each use of a flag is an empty string.
  std::map<std::string, std::vector<std::string>, std::less<>> options;
  std::ostream& out;
  std::ostream& err;

  bool has(std::string_view option) const { return options.contains(option); }
  /// The last value of an option that was given.
  const std::string& value(std::string_view option) const {
    return options.find(option)->second.back();
  }
  std::vector<std::string> values(std::string_view option) const {
    return has(option) ? options.find(option)->second : std::vector<std::string>();
  }
  bool wants_json() const { return has("json"); }
};

/// An option of one command. `--json` and `--help` belong to all.
struct CommandOption {
  std::string_view name;
  /// What stands for its value in the help; empty for a flag.
  std::string_view value;
  std::string_view help;
};

/// A row of the command table.
struct Command {
  std::string_view name;
  /// As the help shows them: `FABRIC`, or `[NODE]` if it may be left out.
  std::vector<std::string_view> operands;
  std::vector<CommandOption> options;
  /// One line.
  std::string_view summary;
  /// Whole lines, for the command's own help.
  std::string_view details;
  /// Whole command lines. The first is shown in the general help too.
  std::vector<std::string_view> examples;
  /// It throws `control::Refused` if it cannot be carried out.
  Exit (*run)(const Invocation&);
};

}  // namespace weft::cli
