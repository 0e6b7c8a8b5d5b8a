#pragma once

#include <functional>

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
};

/// The table that a switch has had so far, by its node GUID. It may be empty.
using OldTable = std::function<std::span<const PortNumber>(Guid)>;

/// Carries tables over to a graph, and strikes out every route that ends short of its LID.
/// Nothing if more than `most_entries` entries lead nowhere. Forwarding loops are not looked for.
std::optional<Breakage> find_breakage(std::shared_ptr<const SwitchGraph> graph,
                                      const OldTable& old_table, std::size_t most_entries);

}  // namespace weft
