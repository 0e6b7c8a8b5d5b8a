#pragma once

#include "core/stages/routing/tree/tiers.hpp"

namespace weft {

/// The tiers of a fabric as it is cabled, whether or not its links are in use.
struct SwitchTiers {
  /// A few cables in the wrong ports do not change the result. The topology outlives it.
  explicit SwitchTiers(const Topology& topology);

  /// All cables, and all hosts but no aggregation nodes.
  SwitchGraph graph;
  /// By switch of the graph. They mean nothing unless `is_tree`.
  Tiers tiers;
  bool is_tree = false;

  /// The tier of a switch in a tree; nothing for any other node.
  std::optional<unsigned> of(NodeIndex node) const;
};

}  // namespace weft
