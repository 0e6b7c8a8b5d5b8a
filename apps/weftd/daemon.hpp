#pragma once

#include "config/command_line.hpp"

namespace weft {

/// Manages the fabric until a signal or a fault ends that, and returns the exit status.
/// It throws `std::runtime_error` if the port or the log cannot be opened.
int run_daemon(const CommandLine& line);

}  // namespace weft
