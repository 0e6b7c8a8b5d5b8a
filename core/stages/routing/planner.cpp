#include "core/stages/routing/planner.hpp"

#include "core/stages/routing/engines.hpp"

namespace weft {
namespace {

std::vector<Engine> engines_to_try(const RoutingSettings& settings) {
  std::vector<Engine> engines = settings.engines;
  const bool has_auto = std::ranges::count(engines, "auto", &Engine::name) > 0;
  if (engines.empty() || (!settings.no_fallback && !has_auto)) {
    engines.push_back(*find_engine("auto"));
  }
  return engines;
}

RoutingResult run(const Engine& engine, const RoutingInput& input) {
  // With no switch there is nothing to choose, and nothing that an engine could object to.
  if (input.graph->size() == 0) {
    return Routes{.graph = input.graph, .tables = {0, input.graph->subnet().lids.top()}};
  }
  try {
    return engine.route(input);
  } catch (const std::exception& fault) {
    return Refusal{fmt::format("it failed with an internal error: {}", fault.what())};
  }
}

std::string advice(const Routes& routes, const Proof& proof, const QosTables& qos) {
  if (proof.loop_free() || !routes.hooks->shapes_path_sl()) return "choose another engine";
  const Subnet& subnet = routes.graph->subnet();
  if (const PortIndex port = first_unmapped_link(subnet); qos.enabled() && port != no_port) {
    return fmt::format("{} takes no SL2VL map, so choose an engine that needs only one VL",
                       subnet.topology->port_name(port));
  }
  return qos.enabled() ? "map the engine's SLs to different VLs in qos_sl2vl"
                       : "set 'qos TRUE', so that the engine's SLs get VLs of their own";
}

}  // namespace

RoutingPlan plan_routes(std::shared_ptr<const Subnet> subnet, const RoutingSettings& settings,
                        const QosSettings& qos, const QosOverrides& overrides) {
  return plan_routes({std::make_shared<const SwitchGraph>(std::move(subnet)), settings, qos},
                     overrides, prove);
}

RoutingPlan plan_routes(const RoutingInput& input, const QosOverrides& overrides,
                        const Prover& prover) {
  const RoutingSettings& settings = input.settings;
  RoutingPlan plan;
  for (const Engine& engine : engines_to_try(settings)) {
    RoutingResult result = run(engine, input);
    if (const auto* refusal = std::get_if<Refusal>(&result)) {
      plan.refusals.push_back({engine.name, refusal->reason});
      continue;
    }
    auto& routes = std::get<Routes>(result);
    if (routes.engine.empty()) routes.engine = engine.name;
    QosTables tables(input.graph->subnet(), input.qos, overrides, *routes.hooks);
    Proof proof = prover(routes, tables);
    if (!proof.holds() && !settings.allow_credit_loops) {
      plan.refusals.push_back(
          {engine.name,
           fmt::format("{}; {}, or set 'allow_credit_loops TRUE' to install these routes anyway",
                       proof.failure(), advice(routes, proof, tables)),
           true});
      continue;
    }
    if (!proof.holds()) {
      routes.warnings.push_back(
          fmt::format("installed only because of allow_credit_loops: {}", proof.failure()));
    }
    if (const auto keys = keys_not_followed(routes.engine, input); !keys.empty()) {
      routes.warnings.push_back(
          fmt::format("not honoured by the engine {}: {}", routes.engine, fmt::join(keys, ", ")));
    }
    std::ranges::move(proof.warnings(), std::back_inserter(routes.warnings));
    plan.routes = std::make_shared<const Routes>(std::move(routes));
    plan.qos = std::make_shared<const QosTables>(std::move(tables));
    plan.proof = std::make_shared<const Proof>(std::move(proof));
    break;
  }
  return plan;
}

}  // namespace weft
