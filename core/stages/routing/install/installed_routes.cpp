#include "core/stages/routing/install/installed_routes.hpp"

namespace weft {
namespace {

/// What one graph has and another lacks.
struct Surplus {
  bool links = false;
  /// Switches, end ports or LIDs.
  bool addresses = false;

  bool any() const { return links || addresses; }
};

SwitchIndex find_switch(const SwitchGraph& graph, Guid guid) {
  const NodeIndex node = graph.topology().find_node(guid);
  return node == no_node ? no_switch : graph.switch_of(node);
}

Surplus surplus_of(const SwitchGraph& graph, const SwitchGraph& other) {
  std::vector<SwitchIndex> twins;
  for (const SwitchIndex at : graph.switches())
    twins.push_back(find_switch(other, graph.node(at).guid()));
  Surplus surplus;
  for (const SwitchIndex at : graph.switches()) {
    if (twins[at] == no_switch) return {true, true};
    surplus.links |= std::ranges::any_of(graph.links(at), [&](const auto& link) {
      const auto* twin = other.link_at(twins[at], link.port);
      return twin == nullptr || twin->to != twins[link.to];
    });
    const auto address = [](const SwitchGraph::Endpoint& endpoint) {
      return std::tuple{endpoint.port, endpoint.lids.base, endpoint.lids.lmc};
    };
    surplus.addresses |= !std::ranges::includes(other.endpoints(twins[at]), graph.endpoints(at), {},
                                                address, address);
  }
  return surplus;
}

bool all_links_are_active(const SwitchGraph& graph) {
  return std::ranges::all_of(graph.links(), [&](const auto& link) {
    return graph.topology().port(graph.node(link.from).port(link.port)).info.state ==
           PortState::active;
  });
}

/// Routes that rest on VLs belong to their graph, and those of a file are to stay as they are.
bool is_repairable(const Routes& routes) {
  return !routes.hooks->shapes_path_sl() && !routes.hooks->shapes_sl2vl() &&
         routes.engine != "file";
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

RouteDecision decision_of(Repair repair, RouteOrigin origin, const std::string& engine,
                          const RouteRequest& request) {
  repair.routes.engine = engine;
  RoutingPlan plan;
  plan.qos = std::make_shared<const QosTables>(*request.subnet, request.qos, request.overrides,
                                               *repair.routes.hooks);
  plan.routes = std::make_shared<const Routes>(std::move(repair.routes));
  plan.proof = std::make_shared<const Proof>(std::move(repair.proof));
  return {std::move(plan), origin, repair.moved};
}

}  // namespace

std::string_view to_string(RouteOrigin origin) {
  constexpr std::array<std::string_view, 4> names{"computed", "repaired", "adopted", "rebalanced"};
  return names[raw(origin)];
}

RouteDecision InstalledRoutes::decide(const RouteRequest& request) {
  const auto graph = std::make_shared<const SwitchGraph>(request.subnet);
  const bool same_settings = current_ && settings_digest_ == request.settings_digest && !afresh_;
  std::optional<RouteDecision> decision;
  if (same_settings && is_repairable(*current_)) decision = try_repair(request, graph);
  if (!decision) decision = compute(request);
  if (!decision->plan.routed()) return *decision;

  if (decision->origin == RouteOrigin::computed && same_settings && !request.rebalance &&
      !is_repairable(*current_) && !all_links_are_active(*graph)) {
    const Surplus gained = surplus_of(*graph, *current_->graph);
    decision->deferred =
        gained.links && !gained.addresses && !surplus_of(*current_->graph, *graph).any();
  }
  if (!decision->deferred) current_ = decision->plan.routes;
  settings_digest_ = request.settings_digest;
  unbalanced_ = decision->unbalanced;
  afresh_ = false;
  return *decision;
}

std::optional<RouteDecision> InstalledRoutes::try_repair(
    const RouteRequest& request, const std::shared_ptr<const SwitchGraph>& graph) {
  const bool unbalanced = unbalanced_ || surplus_of(*graph, *current_->graph).any();
  const bool rebalance = unbalanced && request.rebalance && all_links_are_active(*graph);
  if (rebalance && surplus_of(*graph, *computed_->graph).any()) return std::nullopt;
  auto repair = repair_routes(graph, tables_of(rebalance ? *computed_ : *current_));
  if (!repair) return std::nullopt;
  repair->routes.adopted = current_->adopted && !rebalance;
  RouteDecision decision =
      decision_of(std::move(*repair), rebalance ? RouteOrigin::rebalanced : RouteOrigin::repaired,
                  current_->engine, request);
  decision.unbalanced = unbalanced && !rebalance;
  return decision;
}

RouteDecision InstalledRoutes::compute(const RouteRequest& request) {
  RoutingPlan plan = plan_routes(request.subnet, request.settings, request.qos, request.overrides);
  if (!plan.routed()) return {std::move(plan)};
  computed_ = plan.routes;
  if (current_ || afresh_ || !request.found || !is_repairable(*plan.routes) ||
      !any_differs(request.found, *plan.routes))
    return {std::move(plan)};

  auto repair = repair_routes(plan.routes->graph, request.found);
  if (!repair || repair->routes.tables == plan.routes->tables) return {std::move(plan)};
  repair->routes.adopted = true;
  RouteDecision decision =
      decision_of(std::move(*repair), RouteOrigin::adopted, plan.routes->engine, request);
  decision.plan.refusals = std::move(plan.refusals);
  decision.unbalanced = !all_links_are_active(*plan.routes->graph);
  return decision;
}

}  // namespace weft
