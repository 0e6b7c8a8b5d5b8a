#pragma once

#include "core/stages/routing/engine.hpp"

namespace weft {

/// Recognises the kind of fabric, and routes it with the best engine that is free of credit loops
/// there. The first of the routes' notes says why.
RoutingResult route_auto(const RoutingInput& input);

}  // namespace weft
