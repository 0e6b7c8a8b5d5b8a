#pragma once

#include "core/stages/routing/tree/tiers.hpp"

namespace weft {

/// The rows in which to draw a fabric's switches.
struct Drawing {
  /// Whether the rows are the tiers of a tree. If not, they are distances from the SM's switch.
  bool is_tree = false;
  /// From the bottom up. Switches that belong together are neighbours.
  std::vector<std::vector<NodeIndex>> rows;
};

/// Lays out the cabling, whether or not its links are in use.
Drawing draw(const Subnet& subnet);

}  // namespace weft
