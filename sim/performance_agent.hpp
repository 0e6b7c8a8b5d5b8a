#pragma once

#include "sim/fabric.hpp"

namespace weft::sim {

inline constexpr ManagementClass performance_class{0x04};

/// Turns a request for port counters into its response. False if there is none. The model carries
/// no data and garbles nothing, so LinkDownedCounter is the only counter that moves.
bool answer_performance_mad(Fabric& fabric, PortIndex arrival, std::span<std::uint8_t> mad);

}  // namespace weft::sim
