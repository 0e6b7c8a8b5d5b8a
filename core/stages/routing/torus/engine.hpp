#pragma once

#include <string_view>

#include "core/stages/routing/engine.hpp"
#include "core/stages/routing/torus/torus_config.hpp"

namespace weft {

/// The engine's name in `routing_engine`.
inline constexpr std::string_view torus_engine_name = "torus-2QoS";

/// Dimension-order routes with two QoS levels, for the torus that `config` describes.
/// It refuses failures that it cannot route around without a credit loop, and names them.
/// If it made `earlier` with the same `config`, the rows that do not change are taken from there.
RoutingResult route_torus_as(const RoutingInput& input, const TorusConfig& config,
                             const Routes* earlier = nullptr);

/// The engine torus-2QoS: `route_torus_as` with the settings' torus file.
RoutingResult route_torus(const RoutingInput& input);

/// The configuration that routes were made with; null if another engine made them.
const TorusConfig* torus_config_of(const Routes& routes);

/// Whether this engine made both, and the switches that both have are in the same places. Paths
/// between those then have the same SLs.
bool same_torus_sls(const Routes& before, const Routes& after);

/// What changed in the torus between two routings, in at most `max_changes` lines and a count of
/// the rest. Empty unless this engine made both.
std::vector<std::string> torus_changes(const Routes& before, const Routes& after);

}  // namespace weft
