#pragma once

#include "core/stages/routing/engine.hpp"

namespace weft {

/// Balanced shortest paths, which may have credit loops.
RoutingResult route_minhop(const RoutingInput& input);

/// Fat-tree routing for perfect and imperfect trees. It refuses a fabric that is no tree.
RoutingResult route_ftree(const RoutingInput& input);

/// Whether `ftree` would find a tree that has next to no links or hosts out of place.
bool is_clean_tree(const RoutingInput& input);

/// Up*/down* from the given roots, else from those of the tree, else from the centre.
RoutingResult route_updn(const RoutingInput& input);

/// Up*/down* with ranks counted from the switches that have hosts.
RoutingResult route_dnup(const RoutingInput& input);

/// The hosts in the order for which `ftree` keeps shift patterns free of contention.
std::vector<const SwitchGraph::Endpoint*> ftree_host_order(const RoutingInput& input);

}  // namespace weft
