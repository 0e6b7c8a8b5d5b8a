#pragma once

#include "core/stages/routing/install/breakage.hpp"
#include "core/stages/routing/proof.hpp"

namespace weft {

struct Repair {
  Routes routes;
  /// It holds with all SLs on one VL, and so with any SL2VL maps.
  Proof proof;
  /// The entries that had to be chosen anew.
  std::size_t moved = 0;
};

/// Keeps every route of the old tables that still reaches its LID, and finds the others the
/// shortest and least loaded way that closes no credit loop. Each new turn is proven as it is
/// chosen. Nothing if that cannot be done, or if so much is broken that an engine would do better.
std::optional<Repair> repair_routes(std::shared_ptr<const SwitchGraph> graph,
                                    const OldTable& old_table);

}  // namespace weft
