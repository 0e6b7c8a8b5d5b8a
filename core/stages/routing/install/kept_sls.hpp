#pragma once

#include "core/stages/routing/graph_changes.hpp"
#include "core/stages/routing/routes.hpp"

namespace weft {

/// Hooks for `graph` that give every path the SL that it has in `origin`, and every port its maps.
/// A host that `origin` lacks takes the SLs of its switch. Multicast is left to `multicast`.
std::shared_ptr<const RoutingHooks> keeping_sls_of(std::shared_ptr<const Routes> origin,
                                                   std::shared_ptr<const SwitchGraph> graph,
                                                   std::shared_ptr<const RoutingHooks> multicast);

/// Whether routes have the hooks of `origin`, or hooks that keep its SLs.
bool has_sls_of(const Routes& routes, const Routes& origin);

/// Of the paths between the switches with hosts and the hosts' LIDs that both have.
struct SlChanges {
  std::uint64_t paths = 0;
  std::uint64_t changed = 0;
};

SlChanges compare_path_sls(const Routes& before, const Routes& after);

}  // namespace weft
