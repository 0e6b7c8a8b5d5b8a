#pragma once

#include "core/fabric/mad/performance.hpp"
#include "sim/fabric.hpp"

namespace weft::sim {

/// Turns a request for port counters into its response. False if there is none.
bool answer_performance_mad(Fabric& fabric, PortIndex arrival, std::span<std::uint8_t> mad,
                            Instant now);

/// Counts the symbol errors that a port's cable has caused until `now`. An idle link has them too.
void count_symbol_errors(Fabric& fabric, PortIndex index, Instant now);

}  // namespace weft::sim
