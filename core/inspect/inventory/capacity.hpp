#pragma once

#include "core/inspect/inventory/switch_tiers.hpp"
#include "core/stages/links/drains.hpp"

namespace weft {

/// How much of the cabled capacity between switches is in use for hosts' traffic.
struct Capacity {
  struct Share {
    std::uint64_t left_megabits = 0;
    std::uint64_t cabled_megabits = 0;

    double fraction() const {
      return cabled_megabits == 0 ? 1 : static_cast<double>(left_megabits) / cabled_megabits;
    }
  };

  Share whole;
  /// The switch in use that has the least left: of its uplinks in a tree, else of all its links.
  NodeIndex tightest = no_node;
  Share of_tightest;

  /// Drained and quarantined links count as cabled, and not as left.
  static Capacity of(const Subnet& subnet, const SwitchTiers& tiers, const Drains& drains);
};

}  // namespace weft
