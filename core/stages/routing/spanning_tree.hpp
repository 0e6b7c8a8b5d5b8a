#pragma once

#include "core/stages/routing/switch_graph.hpp"

namespace weft {

/// Tables that take every packet along one spanning tree of its island. They cost next to nothing
/// to make, always arrive and have no credit loop, but they are neither short nor balanced.
Lfts route_along_spanning_tree(const SwitchGraph& graph);

}  // namespace weft
