#include "core/stages/routing/install/installed_routes.hpp"

#include "core/fabric/topology/link_speed.hpp"
#include "core/stages/policy/compiled_policy.hpp"
#include "core/stages/routing/change_proof.hpp"
#include "core/stages/routing/install/absent_hosts.hpp"
#include "core/stages/routing/install/kept_sls.hpp"
#include "core/stages/routing/torus/engine.hpp"

namespace weft {
namespace {

/// What one graph has and another lacks.
struct Surplus {
  bool links = false;
  /// Switches, end ports or LIDs.
  bool addresses = false;
  /// A link of both has another rate.
  bool rates = false;
  /// Hosts that are only absent from the other, and so have routes there.
  bool hosts_back = false;

  bool any() const { return links || addresses || rates; }
};

Surplus surplus_of(const SwitchGraph& graph, const SwitchGraph& other) {
  const GraphChanges changes(other, graph);
  const auto is_new = [&](SwitchIndex at) { return changes.earlier(at) == no_switch; };
  if (std::ranges::any_of(graph.switches(), is_new)) return {true, true};
  Surplus surplus;
  const std::size_t links_to_compare = changes.are_none() ? 0 : graph.links().size();
  for (std::uint32_t link = 0; link < links_to_compare; ++link) {
    const std::uint32_t twin = changes.earlier_link(link);
    surplus.links |= twin == GraphChanges::no_link;
    surplus.rates |= twin != GraphChanges::no_link && other.megabits(twin) != graph.megabits(link);
  }
  for (const SwitchGraph::Endpoint& own : graph.endpoints()) {
    const auto* twin = other.destination(own.lids.base);
    const bool is_near = twin != nullptr && twin->home == changes.earlier(own.home);
    if (is_near && twin->end_port == no_port) {
      surplus.hosts_back = true;
    } else if (!is_near || twin->port != own.port || twin->lids != own.lids) {
      surplus.addresses = true;
    }
  }
  return surplus;
}

bool all_links_are_active(const SwitchGraph& graph) {
  return std::ranges::all_of(graph.links(), [&](const auto& link) {
    return graph.topology().port(graph.node(link.from).port(link.port)).info.state ==
           PortState::active;
  });
}

bool has_layers(const Routes& routes) { return routes.hooks->shapes_path_sl(); }

/// Whether the tables mean the same without their engine. Those of a file are to stay as they are.
bool stand_alone(const Routes& routes) {
  return !has_layers(routes) && !routes.hooks->shapes_sl2vl() && routes.engine != "file";
}

/// A torus has detours of its own, which keep every SL.
bool is_repairable(const Routes& routes) {
  return stand_alone(routes) || (has_layers(routes) && torus_config_of(routes) == nullptr);
}

OldTable tables_of(const Routes& routes) {
  return [&routes](Guid guid) {
    const SwitchIndex at = find_switch(*routes.graph, guid);
    return at == no_switch ? std::span<const PortNumber>() : routes.tables.row(at);
  };
}

/// Whether a switch was found with a table, and that is not the one it has in `routes`.
bool any_differs(const OldTable& found, const Routes& routes) {
  return std::ranges::any_of(routes.graph->switches(), [&](SwitchIndex at) {
    const auto table = found(routes.graph->node(at).guid());
    const auto row = routes.tables.row(at);
    return !table.empty() && !std::equal(table.begin(), table.end(), row.begin(), row.end());
  });
}

std::optional<NodeSelection> changes_since_settled(const RouteRequest& request) {
  const SubnetView* settled = request.settled;
  if (settled == nullptr || !have_same_indices(settled->topology(), *request.subnet->topology))
    return std::nullopt;
  return select_changed(*settled->subnet, *request.subnet);
}

/// A view's graph was made before its links were activated, and one may have retrained since.
bool has_rates_of_its_graph(const SubnetView& view) {
  const SwitchGraph& graph = *view.routes->graph;
  const TopologyDifference difference(graph.topology().revisions(), view.topology());
  return std::ranges::all_of(difference.edited(), [&](NodeIndex node) {
    const SwitchIndex at = graph.switch_of(node);
    return at == no_switch || std::ranges::all_of(graph.links(at), [&](const auto& link) {
             const PortIndex port = graph.node(at).port(link.port);
             return same_rate(graph.topology().port(port).info, view.topology().port(port).info);
           });
  });
}

SwitchGraph graph_for(const RouteRequest& request) {
  const auto changed = changes_since_settled(request);
  return changed && has_rates_of_its_graph(*request.settled)
             ? SwitchGraph(request.subnet, request.settled->routes->graph.get(), *changed)
             : SwitchGraph(request.subnet);
}

QosTables qos_for(const Routes& routes, const RouteRequest& request) {
  const auto changed = changes_since_settled(request);
  const SubnetView* settled = request.settled;
  if (!changed || !stand_alone(routes) || !stand_alone(*settled->routes) ||
      !request.overrides.empty() || (settled->policy && !settled->policy->overrides().empty()) ||
      settled->qos->has_refusals())
    return {*request.subnet, request.qos, request.overrides, *routes.hooks};
  return settled->qos->revised(*request.subnet, request.qos, *changed);
}

RoutingPlan plan_of(Routes routes, Proof proof, const RouteRequest& request) {
  RoutingPlan plan;
  plan.qos = std::make_shared<const QosTables>(qos_for(routes, request));
  plan.routes = std::make_shared<const Routes>(std::move(routes));
  plan.proof = std::make_shared<const Proof>(std::move(proof));
  return plan;
}

RouteDecision decision_of(Repair repair, RouteOrigin origin, const std::string& engine,
                          const RouteRequest& request) {
  repair.routes.engine = engine;
  return {plan_of(std::move(repair.routes), std::move(repair.proof), request), origin,
          repair.moved};
}

std::optional<Repair> repair_plan(const std::shared_ptr<const SwitchGraph>& graph,
                                  const RoutingPlan& old, const Layers* layers = nullptr) {
  auto repair = repair_changes(graph, *old.routes, *old.proof, layers);
  return repair ? std::move(repair) : repair_routes(graph, tables_of(*old.routes), layers);
}

/// Repairs `old` within the SLs of `origin`.
std::optional<Repair> repair_layers(const std::shared_ptr<const SwitchGraph>& graph,
                                    const RoutingPlan& old,
                                    const std::shared_ptr<const Routes>& origin,
                                    const RouteRequest& request) {
  const auto hooks = keeping_sls_of(origin, graph, std::make_shared<RoutingHooks>());
  const QosTables qos(*request.subnet, request.qos, request.overrides, *hooks);
  if (!qos.knows_maps_between_switches()) return std::nullopt;
  const Layers layers{hooks, qos, *old.routes};
  // While an engine's new routes are deferred, the proof of those in force is for other SLs.
  auto repair = has_sls_of(*old.routes, *origin)
                    ? repair_plan(graph, old, &layers)
                    : repair_routes(graph, tables_of(*old.routes), &layers);
  if (repair) repair->routes.hooks = keeping_sls_of(origin, graph, repair->routes.hooks);
  return repair;
}

/// Routes the torus of `earlier` again. If `auto` recognised it, a new look might move its origin
/// and datelines.
RoutingPlan plan_same_torus(const Routes& earlier, const std::shared_ptr<const SwitchGraph>& graph,
                            const RouteRequest& request, const Prover& prover) {
  const auto route = [&earlier](const RoutingInput& input) {
    RoutingResult result = route_torus_as(input, *torus_config_of(earlier), &earlier);
    if (auto* routes = std::get_if<Routes>(&result))
      routes->chosen_by_auto = earlier.chosen_by_auto;
    return result;
  };
  RoutingSettings settings = request.settings;
  settings.engines = {{std::string(torus_engine_name), route}};
  settings.no_fallback = true;
  return plan_routes({graph, settings, request.qos}, request.overrides, prover);
}

}  // namespace

std::string_view to_string(RouteOrigin origin) {
  constexpr std::array<std::string_view, 4> names{"computed", "repaired", "adopted", "rebalanced"};
  return names[raw(origin)];
}

RouteDecision InstalledRoutes::decide(const RouteRequest& request) {
  const bool same_settings =
      current_.routed() && settings_digest_ == request.settings_digest && !afresh_;
  const auto graph =
      same_settings ? graph_after(*current_.routes->graph, graph_for(request)) : nullptr;
  std::optional<RouteDecision> decision;
  if (same_settings && is_repairable(*computed_.routes)) decision = try_repair(request, graph);
  if (same_settings && torus_.routed()) decision = follow_torus(request, graph);
  if (!decision && same_settings) decision = compute_within_sls(request, *graph);
  if (!decision) decision = compute(request);
  if (!decision->plan.routed()) return *decision;
  if (decision->origin == RouteOrigin::computed) warn_of_new_sls(decision->plan, request);

  if (decision->origin == RouteOrigin::computed && same_settings && !request.rebalance &&
      !stand_alone(*current_.routes) && !all_links_are_active(*graph)) {
    const Surplus gained = surplus_of(*graph, *current_.routes->graph);
    decision->deferred = gained.links && !gained.addresses && !gained.hosts_back &&
                         !surplus_of(*current_.routes->graph, *graph).any();
  }
  if (!decision->deferred) current_ = decision->plan;
  settings_digest_ = request.settings_digest;
  unbalanced_ = decision->unbalanced;
  afresh_ = false;
  return *decision;
}

std::optional<RouteDecision> InstalledRoutes::try_repair(
    const RouteRequest& request, const std::shared_ptr<const SwitchGraph>& graph) {
  const bool unbalanced = unbalanced_ || surplus_of(*graph, *current_.routes->graph).any();
  const bool rebalance = unbalanced && request.rebalance && all_links_are_active(*graph);
  if (rebalance) {
    // A better balance for new hosts is not worth new SLs for all others.
    const Surplus gained = surplus_of(*graph, *computed_.routes->graph);
    if (has_layers(*computed_.routes) ? gained.links : gained.any()) return std::nullopt;
  }
  const RoutingPlan& old = rebalance ? computed_ : current_;
  auto repair = has_layers(*computed_.routes) ? repair_layers(graph, old, computed_.routes, request)
                                              : repair_plan(graph, old);
  if (!repair) return std::nullopt;
  repair->routes.adopted = current_.routes->adopted && !rebalance;
  RouteDecision decision =
      decision_of(std::move(*repair), rebalance ? RouteOrigin::rebalanced : RouteOrigin::repaired,
                  old.routes->engine, request);
  decision.unbalanced = unbalanced && !rebalance;
  return decision;
}

/// A torus has detours of its own. Only the rows that change are computed, and only they are
/// proven.
std::optional<RouteDecision> InstalledRoutes::follow_torus(
    const RouteRequest& request, const std::shared_ptr<const SwitchGraph>& graph) {
  const Routes& before = *torus_.routes;
  std::optional<Proof> proof;
  RoutingPlan plan = plan_same_torus(before, graph, request, [&](auto& routes, auto& qos) {
    if (same_torus_sls(before, routes)) proof = prove_changes(before, *torus_.proof, routes, qos);
    return proof ? *proof : prove(routes, qos);
  });
  if (!plan.routed() || compare_path_sls(*computed_.routes, *plan.routes).changed > 0)
    return std::nullopt;
  if (!before.chosen_by_auto || surplus_of(*graph, *computed_.routes->graph).any())
    computed_ = plan;
  if (!proof || !surplus_of(*before.graph, *graph).links) torus_ = plan;
  return RouteDecision{std::move(plan)};
}

void InstalledRoutes::take_as_computed(const RoutingPlan& plan) {
  computed_ = plan;
  torus_ = torus_config_of(*plan.routes) != nullptr ? plan : RoutingPlan{};
}

/// Routes that are safe on one VL are safe with any SLs, so `auto` always has a way to keep them.
/// Links that the fabric has never had are worth a new choice, once they can be used.
std::optional<RouteDecision> InstalledRoutes::compute_within_sls(const RouteRequest& request,
                                                                 const SwitchGraph& graph) {
  if (!computed_.routes->chosen_by_auto || !request.qos.enabled ||
      first_unmapped_link(*request.subnet) != no_port)
    return std::nullopt;
  const bool has_grown = surplus_of(graph, *computed_.routes->graph).links;
  if (has_grown && request.rebalance) return std::nullopt;

  RoutingSettings settings = request.settings;
  settings.keeps_path_sls = true;
  RoutingPlan plan = plan_routes(request.subnet, settings, request.qos, request.overrides);
  if (!plan.routed()) return std::nullopt;
  if (has_layers(*computed_.routes) && plan.routes->chosen_by_auto) {
    Routes routes = *plan.routes;
    Proof proof = prove_on_one_vl(routes);
    if (!proof.holds()) return std::nullopt;
    routes.hooks = keeping_sls_of(computed_.routes, routes.graph, routes.hooks);
    auto refusals = std::move(plan.refusals);
    plan = plan_of(std::move(routes), std::move(proof), request);
    plan.refusals = std::move(refusals);
    return RouteDecision{.plan = std::move(plan), .unbalanced = has_grown};
  }
  take_as_computed(plan);
  return RouteDecision{std::move(plan)};
}

/// Old SLs do no harm to routes without layers, which are safe with any.
void InstalledRoutes::warn_of_new_sls(RoutingPlan& plan, const RouteRequest& request) const {
  if (!has_layers(*plan.routes)) return;
  std::string cause;
  if (current_.routed()) {
    const auto [paths, changed] = compare_path_sls(*current_.routes, *plan.routes);
    if (changed > 0)
      cause = fmt::format("{} of {} paths from a switch to a host get another SL", changed, paths);
  } else if (request.found && torus_config_of(*plan.routes) == nullptr &&
             any_differs(request.found, *plan.routes)) {
    cause = "the routes differ from those found in the fabric, so paths may get other SLs";
  }
  if (cause.empty()) return;
  auto routes = std::make_shared<Routes>(*plan.routes);
  routes->warnings.push_back(
      cause +
      "; open connections keep the old one, and can form a credit loop until they reconnect");
  plan.routes = std::move(routes);
}

RouteDecision InstalledRoutes::compute(const RouteRequest& request) {
  RoutingPlan plan = plan_routes(request.subnet, request.settings, request.qos, request.overrides);
  if (!plan.routed()) return {std::move(plan)};
  take_as_computed(plan);
  if (current_.routed() || afresh_ || !request.found || !stand_alone(*plan.routes) ||
      !any_differs(request.found, *plan.routes))
    return {std::move(plan)};

  const auto graph = graph_as_found(*plan.routes->graph, request.found);
  auto repair = repair_routes(graph, request.found);
  if (!repair && !graph->absent().empty())
    repair = repair_routes(plan.routes->graph, request.found);
  if (!repair || repair->routes.tables == plan.routes->tables) return {std::move(plan)};
  repair->routes.adopted = true;
  RouteDecision decision =
      decision_of(std::move(*repair), RouteOrigin::adopted, plan.routes->engine, request);
  decision.plan.refusals = std::move(plan.refusals);
  decision.unbalanced = !all_links_are_active(*plan.routes->graph);
  return decision;
}

}  // namespace weft
