#pragma once

#include "core/inspect/cabling/cabling.hpp"
#include "core/inspect/cabling/finding.hpp"
#include "core/inspect/inventory/inventory.hpp"

namespace weft {

// `as_expected` has, by port, the expected cable that is in it or null. It may be empty.

/// The links that are slower or narrower than expected. Where no speed is expected, they are those
/// below what both ends allow, or below more than two thirds of their siblings.
std::vector<Finding> find_slow_links(const Inventory& inventory,
                                     std::span<const Cabling::Cable* const> as_expected);

/// The cables of a tree that do not join neighbouring tiers, and are not expected.
std::vector<Finding> find_tier_breaks(const SwitchTiers& tiers,
                                      std::span<const Cabling::Cable* const> as_expected);

}  // namespace weft
