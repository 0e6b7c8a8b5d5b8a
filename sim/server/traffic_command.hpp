#pragma once

#include "sim/server/commands.hpp"

namespace weft::sim {

/// Runs the traffic that the words ask for, and gives the report as JSON. Its effect adds that
/// traffic to the port counters.
CommandResult run_traffic(const Fabric& fabric, std::span<const std::string> words);

}  // namespace weft::sim
