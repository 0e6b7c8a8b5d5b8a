#pragma once

#include "core/stages/qos/qos_tables.hpp"
#include "core/stages/routing/proof.hpp"
#include "core/stages/routing/settings.hpp"

namespace weft {

/// An engine whose routes were not taken.
struct EngineRefusal {
  std::string engine;
  std::string reason;
  /// Whether it made routes, and those failed the proof.
  bool unproven = false;

  bool operator==(const EngineRefusal&) const = default;
};

/// What to install, or why there is nothing.
struct RoutingPlan {
  /// All three are null if no engine could route.
  std::shared_ptr<const Routes> routes;
  std::shared_ptr<const QosTables> qos;
  /// It holds, unless `allow_credit_loops` let the routes pass; their warnings then say so.
  std::shared_ptr<const Proof> proof;
  /// The engines that were tried before, in order.
  std::vector<EngineRefusal> refusals;

  bool routed() const { return routes != nullptr; }
};

/// Takes the first engine of the list whose routes pass the proof. After the list comes `auto`,
/// unless the settings say `no_fallback`. An engine that throws counts as one that refuses.
RoutingPlan plan_routes(std::shared_ptr<const Subnet> subnet, const RoutingSettings& settings,
                        const QosSettings& qos, const QosOverrides& overrides = {});

using Prover = std::function<Proof(const Routes&, const QosTables&)>;

/// The same for a graph, with another function in the place of `prove`.
RoutingPlan plan_routes(const RoutingInput& input, const QosOverrides& overrides,
                        const Prover& prover);

}  // namespace weft
