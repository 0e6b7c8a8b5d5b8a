#pragma once

#include <gmock/gmock.h>

#include "core/stages/qos/qos_tables.hpp"
#include "core/stages/routing/engines.hpp"
#include "core/stages/routing/proof.hpp"
#include "core/stages/routing/settings.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft::testing {

/// A fabric and settings to try engines on. QoS is on.
struct Scene {
  std::shared_ptr<const SwitchGraph> graph;
  RoutingSettings settings;
  QosSettings qos{.enabled = true};

  explicit Scene(const Blueprint& blueprint, unsigned lmc = 0, unsigned max_op_vls = 5)
      : graph(make_graph(blueprint, lmc, max_op_vls)) {}
  explicit Scene(const std::string& shape, unsigned lmc = 0, unsigned max_op_vls = 5)
      : Scene(blueprint_of(shape), lmc, max_op_vls) {}

  RoutingResult attempt(std::string_view engine) const {
    return find_engine(engine).value().route({graph, settings, qos});
  }
  /// It throws the reason if the engine refuses.
  Routes route(std::string_view engine) const {
    RoutingResult result = attempt(engine);
    if (const auto* refusal = std::get_if<Refusal>(&result))
      throw std::runtime_error(refusal->reason);
    return std::get<Routes>(std::move(result));
  }
  /// Empty if the engine routes.
  std::string refusal(std::string_view engine) const {
    const RoutingResult result = attempt(engine);
    return std::holds_alternative<Refusal>(result) ? std::get<Refusal>(result).reason : "";
  }

  QosTables maps(const Routes& routes) const { return {graph->subnet(), qos, {}, *routes.hooks}; }
  Proof proof(const Routes& routes) const { return prove(routes, maps(routes)); }

  auto hosts() const {
    return graph->endpoints() | std::views::filter(&SwitchGraph::Endpoint::is_host);
  }
  /// The links from a switch to a LID.
  std::vector<std::uint32_t> path(const Routes& routes, SwitchIndex at, Lid lid) const {
    std::vector<std::uint32_t> links;
    while (const auto* link = graph->link_at(at, routes.tables.port(at, lid))) {
      if (links.size() > graph->size()) throw std::runtime_error("a forwarding loop");
      links.push_back(graph->index_of(*link));
      at = link->to;
    }
    return links;
  }
  /// The SLs of all paths between hosts, given this hint.
  SlBits path_sls(const Routes& routes, Sl hint = Sl{0}) const {
    SlBits sls = 0;
    for (const auto& from : hosts()) {
      for (const auto& to : hosts())
        sls |= bit_of(routes.hooks->path_sl(from.end_port, to.lids.base, hint));
    }
    return sls;
  }
};

/// Cables two nodes by a new port on each.
inline void add_cable(Blueprint& blueprint, NodeIndex a, NodeIndex b) {
  blueprint.connect(a, blueprint.nodes[a].ports.size(), b, blueprint.nodes[b].ports.size());
}

inline std::vector<NodeIndex> switches_in(const Blueprint& blueprint) {
  std::vector<NodeIndex> switches;
  for (NodeIndex index = 0; index < blueprint.nodes.size(); ++index) {
    if (blueprint.nodes[index].type == NodeType::switch_node) switches.push_back(index);
  }
  return switches;
}

}  // namespace weft::testing
