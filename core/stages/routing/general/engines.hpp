#pragma once

#include "core/stages/routing/engine.hpp"

namespace weft {

/// Balanced routes with no credit loop on any graph, within `nue_max_num_vls`. It never refuses.
RoutingResult route_nue(const RoutingInput& input);

/// Balanced shortest paths, which may close credit loops.
RoutingResult route_sssp(const RoutingInput& input);

/// The paths of `sssp` in layers with no credit loop. It refuses if the VLs are too few.
RoutingResult route_dfsssp(const RoutingInput& input);

/// Shortest paths in layers, with one SL for both directions. It refuses if the VLs are too few.
RoutingResult route_lash(const RoutingInput& input);

/// Shortest paths by the lowest dimension first, with no credit loop on meshes and hypercubes.
RoutingResult route_dor(const RoutingInput& input);

}  // namespace weft
