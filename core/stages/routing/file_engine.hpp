#pragma once

#include "core/stages/routing/engine.hpp"

namespace weft {

/// The tables of `lfts_file`. An entry that names its port's GUID follows the port to a new LID.
RoutingResult route_from_file(const RoutingInput& input);

}  // namespace weft
