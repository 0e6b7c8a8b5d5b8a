#pragma once

#include "core/stages/routing/install/breakage.hpp"

namespace weft {

/// A graph in which the hosts of `before` that have left count as absent: until
/// another port has their LIDs, their switch goes, or they are above the highest LID in use.
std::shared_ptr<const SwitchGraph> graph_after(const SwitchGraph& before, SwitchGraph plain);

/// The tables of `old` for a graph in which hosts have only left or come back, so that no route
/// between switches is new or gone. Nothing if more has changed.
std::optional<Lfts> tables_after_reboots(const Routes& old, const SwitchGraph& graph);

/// A graph in which each LID that no port has counts as an absent host's, if the tables found in
/// the fabric route it from everywhere to one switch.
std::shared_ptr<const SwitchGraph> graph_as_found(SwitchGraph graph, const OldTable& found);

}  // namespace weft
