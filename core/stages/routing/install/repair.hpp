#pragma once

#include "core/stages/routing/install/breakage.hpp"
#include "core/stages/routing/proof.hpp"

namespace weft {

struct Repair {
  Routes routes;
  /// Without `Layers` it holds with all SLs on one VL, and so with any SL2VL maps.
  Proof proof;
  /// The entries that had to be chosen anew.
  std::size_t moved = 0;
};

/// The SLs and maps within which routes that rest on VLs are repaired.
struct Layers {
  /// Both are for the graph of the repair.
  std::shared_ptr<const RoutingHooks> hooks;
  const QosTables& qos;
  /// The routes whose multicast tree is to be kept as far as it goes.
  const Routes& old;
};

/// Keeps every route of the old tables that still reaches its LID, and finds the others the
/// shortest and least loaded way that closes no credit loop. Each new turn is proven as it is
/// chosen. Nothing if that cannot be done, or if so much is broken that an engine would do better.
/// The hooks of the result have no say in SLs.
std::optional<Repair> repair_routes(std::shared_ptr<const SwitchGraph> graph,
                                    const OldTable& old_table, const Layers* layers = nullptr);

/// The same, in time that depends on what has changed since `old` had this proof. Without `layers`
/// the result is just that of `repair_routes`. With them, the proof keeps dependencies that routes
/// no longer have. If hosts have only left or come back, it is `proof` itself, whose graph has the
/// same links. If it gives nothing, `repair_routes` may yet succeed.
std::optional<Repair> repair_changes(const std::shared_ptr<const SwitchGraph>& graph,
                                     const Routes& old, const Proof& proof,
                                     const Layers* layers = nullptr);

}  // namespace weft
