#pragma once

#include "core/stages/routing/tree/way_finder.hpp"

namespace weft {

/// Spreads all LIDs over the ways that a rule allows.
///
/// Destinations are first dealt out by their numbers, as D-mod-K and Dmodc do, which leaves a
/// perfect tree free of contention for shift patterns. Then one destination after another is
/// moved to the ways that the others use least for their rate, for as long as that helps.
Lfts balance_routes(const RoutingInput& input, const WayRule& rule);

/// The first step of `balance_routes` alone.
Lfts deal_routes(const RoutingInput& input, const WayRule& rule);

}  // namespace weft
