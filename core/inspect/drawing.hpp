#pragma once

#include "core/inspect/inventory/switch_tiers.hpp"

namespace weft {

/// The rows in which to draw a fabric's switches.
struct Drawing {
  /// Whether the rows are the tiers of a tree. If not, they are distances from the SM's switch.
  bool is_tree = false;
  /// From the bottom up. A tree's rows are in the order of short names, and equal names by pod.
  std::vector<std::vector<NodeIndex>> rows;
};

/// Lays out the cabling, whether or not its links are in use.
Drawing draw(const Topology& topology);

}  // namespace weft
