#pragma once

#include "core/fabric/discovery/scope.hpp"
#include "core/fabric/mad/notice.hpp"
#include "core/fabric/topology/subnet.hpp"

namespace weft {

/// Adds what a trap gives reason to look at. `subnet` is null before LIDs have been given out.
void widen_for_trap(ExplorationScope& scope, const Notice& notice, const Subnet* subnet);

/// What a trap means, in a few words.
std::string describe(const Notice& notice);

/// Whether a trap comes from a port on which an SM runs.
bool announces_sm(const Notice& notice);

}  // namespace weft
