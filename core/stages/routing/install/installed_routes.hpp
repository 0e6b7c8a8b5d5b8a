#pragma once

#include "core/stages/routing/install/repair.hpp"
#include "core/stages/routing/planner.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

/// How a set of routes came about.
enum class RouteOrigin : std::uint8_t {
  /// An engine computed all of them.
  computed,
  /// The routes before, with the broken ones replaced.
  repaired,
  /// The tables that were found in the fabric, repaired.
  adopted,
  /// The engine's last routes, repaired, now that links or hosts have come back.
  rebalanced,
};

std::string_view to_string(RouteOrigin origin);

struct RouteRequest {
  std::shared_ptr<const Subnet> subnet;
  const RoutingSettings& settings;
  const QosSettings& qos;
  const QosOverrides& overrides;
  /// Differs when the settings or the files that they name do.
  std::uint64_t settings_digest = 0;
  /// Routes may move to links and hosts that have come since the engine last ran.
  bool rebalance = false;
  /// The tables in the fabric, to be adopted if there are no routes yet. May be null.
  OldTable found;
  /// See `SweepData`. Its graph and QoS tables are revised, and not made afresh. May be null.
  const SubnetView* settled = nullptr;
};

struct RouteDecision {
  RoutingPlan plan;
  RouteOrigin origin = RouteOrigin::computed;
  /// For all but computed routes: the entries that were chosen anew.
  std::size_t moved = 0;
  /// A later request to rebalance would do better.
  bool unbalanced = false;
  /// The routes move traffic to links that are not Active yet, and those installed still work. So
  /// they are for QoS only, until a request to rebalance.
  bool deferred = false;
};

/// Decides from sweep to sweep whether routes are repaired or computed afresh. An open connection
/// keeps its SL, so paths keep theirs where they can, and a warning says where they do not.
class InstalledRoutes {
 public:
  RouteDecision decide(const RouteRequest& request);
  /// Has the engine compute the next routes, whatever is in force or found in the fabric.
  void start_afresh() { afresh_ = true; }

 private:
  std::optional<RouteDecision> try_repair(const RouteRequest& request,
                                          const std::shared_ptr<const SwitchGraph>& graph);
  std::optional<RouteDecision> follow_torus(const RouteRequest& request,
                                            const std::shared_ptr<const SwitchGraph>& graph);
  std::optional<RouteDecision> compute_within_sls(const RouteRequest& request,
                                                  const SwitchGraph& graph);
  RouteDecision compute(const RouteRequest& request);
  void take_as_computed(const RoutingPlan& plan);
  void warn_of_new_sls(RoutingPlan& plan, const RouteRequest& request) const;

  /// The routes in force, and those that an engine made last, whose SLs they have.
  RoutingPlan current_;
  RoutingPlan computed_;
  /// For a torus: the routes that later ones are proven against. While a link is down these stay
  /// the ones from before, because the dependencies of a detour make a loop once the link is back.
  RoutingPlan torus_;
  std::uint64_t settings_digest_ = 0;
  bool unbalanced_ = false;
  bool afresh_ = false;
};

}  // namespace weft
