#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/diagnostics.hpp"

namespace weft {

/// What `weftd` was asked to do, and with which flags.
struct CommandLine {
  /// In order of precedence: when several are asked for, the last of these is done.
  enum class Action : std::uint8_t { run, check_config, create_config, version, help };

  /// A flag by its full name, without dashes.
  struct Given {
    std::string name;
    std::string argument;
  };

  Action action = Action::run;
  /// Where `--create-config` writes.
  std::string create_config_path;
  /// The file that `--config` names.
  std::optional<std::string> config_path;
  /// The flags that set options, in the order given. Loading checks their values.
  std::vector<Given> flags;
};

/// Reads the arguments that follow the program's name, spelt in any way that OpenSM accepts.
std::optional<CommandLine> parse_command_line(std::span<const char* const> arguments,
                                              Diagnostics& diagnostics);

}  // namespace weft
