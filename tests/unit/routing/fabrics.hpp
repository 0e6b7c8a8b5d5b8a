#pragma once

#include <random>

#include "core/stages/routing/engines.hpp"
#include "core/stages/routing/planner.hpp"
#include "core/stages/routing/routing_files.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft::testing {

using Graph = std::shared_ptr<const SwitchGraph>;

Graph graph_of(const std::string& shape, unsigned lmc = 0);
std::shared_ptr<const Subnet> subnet_of(const std::string& shape, unsigned max_op_vls = 5);

/// Adds a node, whose name is also its description.
NodeIndex add_node(Blueprint& fabric, NodeType type, const std::string& name);
/// Cables new ports of two nodes.
void add_cable(Blueprint& fabric, const std::string& a, const std::string& b);
/// Adds hosts named `SWITCH/0` and so on.
void add_hosts(Blueprint& fabric, const std::string& at, unsigned count);

/// A tree, torus, dragonfly or random graph with links missing, doubled or held back, and with
/// hosts and switches in odd places.
std::shared_ptr<const Subnet> damaged_subnet(unsigned seed);

/// The engine's routes. It throws the reason if the engine refuses.
Routes route(std::string_view engine, const Graph& graph, const RoutingSettings& settings = {},
             const QosSettings& qos = {});
RoutingSettings with_files(RoutingFiles files);
RoutingSettings with_engines(std::initializer_list<std::string_view> names, bool no_fallback);

SwitchIndex switch_named(const SwitchGraph& graph, std::string_view name);
const SwitchGraph::Endpoint& endpoint_named(const SwitchGraph& graph, std::string_view name);
/// The first link from one switch to another.
const SwitchGraph::Link& link_between(const SwitchGraph& graph, std::string_view from,
                                      std::string_view to);

/// The links that packets take from a switch to a LID, or nothing if they do not arrive.
std::optional<std::vector<std::uint32_t>> path_of(const Routes& routes, SwitchIndex from, Lid lid);
/// The descriptions of the switches after the first on that path.
std::vector<std::string> way_of(const Routes& routes, std::string_view from, Lid lid);

}  // namespace weft::testing
