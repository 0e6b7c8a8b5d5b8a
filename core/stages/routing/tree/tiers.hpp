#pragma once

#include <optional>
#include <string>

#include "core/stages/routing/distances.hpp"

namespace weft {

/// By switch: its tier in a tree, from 0 for the leaves upwards.
using Tiers = std::vector<Hops>;

/// Tiers counted up from these switches. An island without one is all on tier 0.
Tiers tiers_above(const SwitchGraph& graph, std::span<const SwitchIndex> leaves);
/// Tiers counted down from these switches. An island without one is all on tier 0.
Tiers tiers_below(const SwitchGraph& graph, std::span<const SwitchIndex> roots);

/// The switches that are leaves if the fabric is a tree. Other switches may have hosts too: a
/// spine has fewer than the leaves below it, and a leaf with few shares its spines with another.
std::vector<SwitchIndex> guess_leaves(const SwitchGraph& graph);

/// Counting up from the leaves puts a switch that hangs off the side of a tree above it, where it
/// joins nothing. This moves such switches below those that they hang from.
Tiers hang_side_branches(const SwitchGraph& graph, const Tiers& tiers);

/// Why these tiers do not make the fabric a tree; nothing if they do.
std::optional<std::string> why_no_tree(const SwitchGraph& graph, const Tiers& tiers);

/// Whether so few links and routes break the tiers that no general engine would do better.
bool is_clean_tree(const SwitchGraph& graph, const Tiers& tiers);

/// `3 tiers of 648, 648 and 324 switches`.
std::string describe_tiers(const Tiers& tiers);

/// All switches, so that those below the same spines are next to each other.
std::vector<SwitchIndex> order_by_pod(const SwitchGraph& graph, const Tiers& tiers);

/// By switch: a number that is the same for the switches of its tier that lead to the same roots.
std::vector<SwitchIndex> find_planes(const SwitchGraph& graph, const Tiers& tiers);

}  // namespace weft
