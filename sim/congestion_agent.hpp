#pragma once

#include "core/fabric/mad/congestion.hpp"
#include "sim/fabric.hpp"

namespace weft::sim {

/// Turns a congestion control request into its response. False if there is none: the device has no
/// such agent, or the key is wrong. The settings are kept and shown, and do not act on traffic.
bool answer_congestion_mad(Fabric& fabric, PortIndex arrival, std::span<std::uint8_t> bytes,
                           Instant now);

}  // namespace weft::sim
