#include "apps/weft/dispatch.hpp"

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "apps/weft/terminal.hpp"
#include "core/base/text.hpp"
#include "core/inspect/names.hpp"

namespace weft::cli {
namespace {

namespace po = boost::program_options;

constexpr CommandOption json_option{"json", "", "Print the answer as JSON."};
constexpr CommandOption help_option{"help", "", "Print this help."};
constexpr CommandOption version_option{"version", "", "Print the version."};

/// A mistake on the command line.
struct Misuse : std::runtime_error {
  using runtime_error::runtime_error;
};

std::string synopsis(const Command& command) {
  return std::string(trimmed(fmt::format("{} {}", command.name, fmt::join(command.operands, " "))));
}

std::string help_row(std::string_view term, std::string_view text) {
  return fmt::format("  {:<23} {}\n", term, text);
}

std::string options_help(std::span<const CommandOption> options) {
  std::string text = "Options:\n";
  for (const CommandOption& option : options) {
    text += help_row(fmt::format("--{} {}", option.name, option.value), option.help);
  }
  return text;
}

std::vector<CommandOption> options_of(const Command* command) {
  if (command == nullptr) return {json_option, help_option, version_option};
  std::vector<CommandOption> options = command->options;
  options.insert(options.end(), {json_option, help_option});
  return options;
}

std::string general_help(std::span<const Command> commands) {
  std::string rows;
  std::string examples;
  for (const Command& command : commands) {
    rows += help_row(synopsis(command), command.summary);
    if (!command.examples.empty()) examples += fmt::format("  {}\n", command.examples.front());
  }
  return fmt::format(
      "Usage: weft COMMAND [OPTION...]\n\n"
      "The operator's tool of Weft, the InfiniBand subnet manager.\n\n"
      "Commands:\n{}\n{}\nExamples:\n{}\n"
      "`weft COMMAND --help` says more. The exit status is 0 on success, 1 if the answer is no,\n"
      "2 if the command could not be carried out, and 3 if a change is in force with a fault.\n",
      rows, options_help(options_of(nullptr)), examples);
}

std::string command_help(const Command& command) {
  return fmt::format("Usage: weft {} [OPTION...]\n\n{}\n\n{}\n{}\nExamples:\n  {}\n",
                     synopsis(command), command.summary, command.details,
                     options_help(options_of(&command)), fmt::join(command.examples, "\n  "));
}

const Command& find_command(std::span<const Command> commands, std::string_view name) {
  const auto found = std::ranges::find(commands, name, &Command::name);
  if (found != commands.end()) return *found;
  std::vector<std::string_view> names;
  std::ranges::transform(commands, std::back_inserter(names), &Command::name);
  const auto close = closest_word(name, names);
  throw Misuse(fmt::format("there is no command \"{}\"{}", name,
                           close ? fmt::format("; did you mean {}?", *close) : ""));
}

void parse(const std::vector<std::string>& arguments, const Command* command,
           Invocation& invocation) {
  po::options_description known;
  for (const CommandOption& option : options_of(command)) {
    const std::string name = option.name == "help" ? "help,h" : std::string(option.name);
    known.add_options()(name.c_str(), new po::untyped_value(option.value.empty()));
  }
  // An abbreviation that works today would break when a later option begins the same way.
  const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  try {
    const auto parsed = po::command_line_parser(arguments).options(known).style(style).run();
    for (const po::option& given : parsed.options) {
      const std::string value = given.value.empty() ? "" : given.value.front();
      if (!given.value.empty() && value.empty()) throw Misuse("an argument is empty");
      (given.position_key < 0 ? invocation.options[given.string_key] : invocation.operands)
          .push_back(value);
    }
  } catch (const po::error& error) {
    throw Misuse(error.what());
  }
}

void check_operands(const Command& command, const std::vector<std::string>& given) {
  if (given.size() > command.operands.size()) {
    throw Misuse(fmt::format("\"{}\" is one argument too many", given[command.operands.size()]));
  }
  if (given.size() < command.operands.size() && !command.operands[given.size()].starts_with('[')) {
    throw Misuse(fmt::format("{} needs {}", command.name, command.operands[given.size()]));
  }
}

/// Takes the command's name out of the arguments. `help COMMAND` is `COMMAND --help`.
const Command* take_command(std::span<const Command> commands,
                            std::vector<std::string>& arguments) {
  if (!arguments.empty() && arguments.front() == "help") arguments.front() = "--help";
  auto name = arguments.begin();
  while (name != arguments.end() && name->starts_with('-')) {
    name += *name == "--socket" && name + 1 != arguments.end() ? 2 : 1;
  }
  if (name == arguments.end()) return nullptr;
  const Command& command = find_command(commands, *name);
  arguments.erase(name);
  return &command;
}

Exit report(const Invocation& invocation, const control::Refused& refusal) {
  if (invocation.wants_json()) invocation.out << control::to_line(refusal_json(refusal)) << '\n';
  invocation.out.flush();
  invocation.err << "weft: " << harmless(refusal.what()) << '\n';
  return refusal.code == "refused" ? Exit::negative_answer : Exit::bad_input;
}

}  // namespace

Exit dispatch(std::span<const Command> commands, std::vector<std::string> arguments,
              std::ostream& out, std::ostream& err) {
  const Command* command = nullptr;
  Invocation invocation{.out = out, .err = err};
  try {
    command = take_command(commands, arguments);
    parse(arguments, command, invocation);
    if (invocation.has("help")) {
      out << (command == nullptr ? general_help(commands) : command_help(*command));
      return Exit::success;
    }
    if (invocation.has("version")) {
      out << (invocation.wants_json() ? R"({"version":")" WEFT_VERSION "\"}\n"
                                      : "weft " WEFT_VERSION "\n");
      return Exit::success;
    }
    if (command == nullptr) {
      err << general_help(commands);
      return Exit::bad_input;
    }
    check_operands(*command, invocation.operands);
  } catch (const Misuse& misuse) {
    err << fmt::format("weft: {}\nTry `weft {}--help`.\n", printable(misuse.what()),
                       command == nullptr ? "" : fmt::format("{} ", command->name));
    return Exit::bad_input;
  }
  try {
    return command->run(invocation);
  } catch (const control::Refused& refusal) {
    return report(invocation, refusal);
  } catch (const BadName& error) {
    return report(invocation, {"bad_name", error.what()});
  } catch (const Json::exception& error) {
    return report(invocation, {"unreachable", fmt::format("the daemon's answer makes no sense: {}",
                                                          error.what())});
  }
}

}  // namespace weft::cli
