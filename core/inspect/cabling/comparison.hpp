#pragma once

#include "core/inspect/cabling/finding.hpp"
#include "core/inspect/cabling/matching.hpp"
#include "core/inspect/inventory/switch_tiers.hpp"
#include "core/stages/links/drains.hpp"

namespace weft {

struct PartitionConfig;

/// How a fabric differs from a cabling.
struct Comparison {
  /// What is missing, moved, swapped, unexpected or replaced.
  std::vector<Finding> findings;
  std::vector<DeviceMatch> matches;
  /// By port: the expected cable that is in it, or null.
  std::vector<const Cabling::Cable*> as_expected;
  /// One port of each link that explains no expected cable's absence.
  std::vector<PortIndex> new_links;
};

/// Nothing is missing that is drained or disabled, or whose link is up. The partitions, which may
/// be null, tell what a replaced host was a member of.
Comparison compare_cabling(const Cabling& expected, const SwitchTiers& tiers, const Drains& drains,
                           const PartitionConfig* partitions);

}  // namespace weft
