#pragma once

#include <span>

#include "apps/weft/command.hpp"

namespace weft::cli {

/// Runs the command that the arguments name, or prints the help, the version or what is wrong.
Exit dispatch(std::span<const Command> commands, std::vector<std::string> arguments,
              std::ostream& out, std::ostream& err);

}  // namespace weft::cli
