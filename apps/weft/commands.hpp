#pragma once

#include "apps/weft/command.hpp"

namespace weft::cli {

Command torus_config_command();

/// Every command, in the order of the help.
inline std::vector<Command> all_commands() { return {torus_config_command()}; }

}  // namespace weft::cli
