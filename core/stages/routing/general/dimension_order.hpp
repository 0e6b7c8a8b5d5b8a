#pragma once

#include "core/stages/routing/general/paths.hpp"

namespace weft::general {

/// Routes every LID by each switch's first port that leads closer, and balances only between
/// cables to the same neighbour. `weights` has the length of each link of the switch graph.
void route_in_dimension_order(Paths& paths, std::span<const std::uint8_t> weights);

}  // namespace weft::general
