#pragma once

#include <functional>

#include "core/stages/routing/graph_changes.hpp"
#include "core/stages/routing/routes.hpp"

namespace weft {

/// Tables that were made for another state of the fabric, without the entries that no longer lead
/// to their LID.
struct Breakage {
  /// The switches that have no route to one LID.
  struct Gap {
    const SwitchGraph::Endpoint* endpoint;
    Lid lid;
    std::vector<SwitchIndex> switches;
  };

  Routes routes;
  /// In the order of the LIDs.
  std::vector<Gap> gaps;
  /// By link: the LIDs that are still routed over it.
  std::vector<std::uint32_t> loads;
  std::size_t entry_count = 0;
  /// If only changes were looked at: the LIDs that had routes, and are gone.
  std::vector<Lid> dropped;
};

/// The table that a switch has had so far, by its node GUID. It may be empty.
using OldTable = std::function<std::span<const PortNumber>(Guid)>;

/// Carries tables over to a graph, and strikes out every route that ends short of its LID.
/// Nothing if more than half of all entries lead nowhere. Forwarding loops are not looked for.
std::optional<Breakage> find_breakage(std::shared_ptr<const SwitchGraph> graph,
                                      const OldTable& old_table);

/// The same for routes that all arrived, and put these `loads` on their links. It looks only at
/// what has changed, and the other rows stay shared. Nothing, too, if a cable or a LID has moved to
/// another switch, or tables have grown or shrunk by a block.
std::optional<Breakage> find_breakage(std::shared_ptr<const SwitchGraph> graph, const Routes& old,
                                      const GraphChanges& changes,
                                      std::span<const std::uint32_t> loads);

/// Adds to `loads`, by link, the LIDs that a switch's table sends over each. Returns their sum.
std::size_t count_loads(const SwitchGraph& graph, SwitchIndex at, std::span<const PortNumber> row,
                        std::span<std::uint32_t> loads);

}  // namespace weft
