#include "core/sweep/early_answers.hpp"

#include <algorithm>
#include <set>

#include "core/stages/links/quarantine.hpp"
#include "core/stages/routing/spanning_tree.hpp"

namespace weft {
namespace {

bool keeps_every_lid(const Topology& found, const LidMap& lids) {
  const auto keeps_its_own = [&](PortIndex port) {
    const PortInfo& info = found.port(port).info;
    return lids.of(port) == LidRange{info.lid, info.lmc};
  };
  const auto forwards_all = [&](const Node& node) {
    return !node.is_switch() || node.switch_info.linear_top.value() >= lids.top();
  };
  return std::ranges::all_of(found.end_ports(), keeps_its_own) &&
         std::ranges::all_of(found.nodes(), forwards_all);
}

bool links_between_switches_are_alike(const Subnet& subnet) {
  std::set<std::pair<Mtu, std::uint8_t>> kinds;
  for (const PortIndex port : subnet.topology->port_indices()) {
    if (joins_switches(*subnet.topology, port))
      kinds.emplace(subnet.parameters[port].mtu, subnet.parameters[port].data_vls);
  }
  return kinds.size() <= 1;
}

/// Routes that are proven without QoS are safe with any SL, and over equal links all have one rate.
/// With `no_fallback` there may be no routes at all.
bool all_routes_give_the_same_paths(const RoutingInput& input) {
  const SwitchGraph& graph = *input.graph;
  return !input.qos.enabled && !input.settings.allow_credit_loops && !input.settings.no_fallback &&
         std::ranges::all_of(graph.links(), [&](const SwitchGraph::Link& link) {
           return graph.megabits(graph.index_of(link)) == graph.megabits(0);
         });
}

/// The engine is run only if its routes could change an answer. Otherwise the plan has no proof.
RoutingPlan plan_to_assume(const RoutingInput& input, const QosOverrides& overrides) {
  if (!all_routes_give_the_same_paths(input)) return plan_routes(input, overrides, prove);
  const auto routes = std::make_shared<const Routes>(
      Routes{.graph = input.graph, .tables = route_along_spanning_tree(*input.graph)});
  return {routes, std::make_shared<const QosTables>(input.graph->subnet(), input.qos, overrides,
                                                    *routes->hooks)};
}

}  // namespace

bool is_running(const Topology& topology) {
  const auto is_cabled = [&](PortIndex port) { return topology.port(port).peer != no_port; };
  return topology.nodes().size() > 1 && std::ranges::none_of(topology.unsettled_ports(), is_cabled);
}

std::span<const StageRow> early_answers_table() {
  static const std::vector<StageRow> rows = [] {
    const auto whole = stage_table();
    std::vector<StageRow> early(whole.begin(),
                                std::ranges::find(whole, "ports", &StageRow::name) + 1);
    early.insert(early.end(),
                 {
                     {.name = "assumed routes",
                      .inputs = {"subnet"},
                      .output = "routes",
                      .actor = "routing"},
                     {.name = "groups", .inputs = {"routes"}, .output = "groups", .actor = "sa"},
                     {.name = "publication",
                      .inputs = {"groups"},
                      .output = "published view",
                      .actor = "sweep"},
                     {.name = "reregistration",
                      .inputs = {"published view"},
                      .output = "registrations",
                      .actor = "links"},
                 });
    return early;
  }();
  return rows;
}

StageResult routes_assumed(const SweepData& data, const RoutingSettings& routing,
                           const QosSettings& qos, const QosOverrides& overrides) {
  const Subnet& subnet = *data.view.subnet;
  if (!keeps_every_lid(*data.topology, subnet.lids) || !links_between_switches_are_alike(subnet))
    return {.failed = true};
  const RoutingPlan plan = plan_to_assume(
      {std::make_shared<const SwitchGraph>(data.view.subnet), routing, qos}, overrides);
  if (!plan.routed() || plan.routes->hooks->shapes_path_sl()) return {.failed = true};
  return {.output = [plan](SweepData& sweep) {
    sweep.view.routes = plan.routes;
    sweep.view.qos = plan.qos;
    sweep.view.reaches_all_hosts = !plan.proof || plan.proof->reaches_all_hosts();
    sweep.view.tables_are_unread = true;
    sweep.owes_reregistration = true;
  }};
}

}  // namespace weft
