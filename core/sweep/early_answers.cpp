#include "core/sweep/early_answers.hpp"

#include <algorithm>
#include <set>

#include "core/stages/links/quarantine.hpp"
#include "core/stages/routing/install/installed_routes.hpp"
#include "core/sweep/stage_results.hpp"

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

}  // namespace

bool is_running(const Topology& topology) {
  return topology.nodes().size() > 1 && std::ranges::all_of(topology.ports(), [](const Port& port) {
           return port.peer == no_port || port.info.state == PortState::active;
         });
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

StageResult routes_assumed(const SweepData& data, const std::function<RouteDecision()>& compute) {
  const Subnet& subnet = *data.view.subnet;
  if (!keeps_every_lid(*data.topology, subnet.lids) || !links_between_switches_are_alike(subnet))
    return {.failed = true};
  const RouteDecision decision = compute();
  if (!decision.plan.routed() || decision.plan.routes->hooks->shapes_path_sl())
    return {.failed = true};
  return {.output = [chosen = routes_chosen(decision).output](SweepData& sweep) {
    chosen(sweep);
    sweep.view.tables_are_unread = true;
    sweep.owes_reregistration = true;
  }};
}

}  // namespace weft
