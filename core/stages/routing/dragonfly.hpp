#pragma once

#include "core/stages/routing/switch_graph.hpp"

namespace weft {

/// The number of groups if the fabric is a dragonfly, else 0. In a dragonfly the switches of a
/// group are cabled each to each, and so are the groups. Some cables may be missing.
std::size_t count_dragonfly_groups(const SwitchGraph& graph);

}  // namespace weft
