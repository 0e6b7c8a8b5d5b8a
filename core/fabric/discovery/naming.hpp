#pragma once

#include <memory>

#include "core/fabric/topology/node_names.hpp"
#include "core/fabric/topology/topology.hpp"

namespace weft {

/// The topology with exactly these aliases. It is the same snapshot if it has them already.
/// Nodes that are as in `known` are taken to have theirs.
std::shared_ptr<const Topology> with_names(std::shared_ptr<const Topology> topology,
                                           const NodeNames& names, const NodeRevisions& known = {});

}  // namespace weft
