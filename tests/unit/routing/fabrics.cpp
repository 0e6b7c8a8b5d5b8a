#include "tests/unit/routing/fabrics.hpp"

#include <algorithm>
#include <random>
#include <stdexcept>

namespace weft::testing {
namespace {

NodeIndex find(const Blueprint& fabric, const std::string& name) {
  const auto found = std::ranges::find(fabric.nodes, name, &Blueprint::Node::description);
  if (found == fabric.nodes.end()) throw std::invalid_argument("no node " + name);
  return found - fabric.nodes.begin();
}

}  // namespace

Graph graph_of(const std::string& shape, unsigned lmc) {
  return make_graph(blueprint_of(shape), lmc);
}

std::shared_ptr<const Subnet> subnet_of(const std::string& shape, unsigned max_op_vls) {
  return make_subnet(survey(blueprint_of(shape)), 0, max_op_vls);
}

NodeIndex add_node(Blueprint& fabric, NodeType type, const std::string& name) {
  const Guid guid{0xa000'0000 + 0x100 * fabric.nodes.size()};
  fabric.nodes.push_back({.type = type, .name = name, .description = name, .guid = guid});
  fabric.nodes.back().ports[0].guid = guid;
  return fabric.nodes.size() - 1;
}

void add_cable(Blueprint& fabric, const std::string& a, const std::string& b) {
  const std::array ends{find(fabric, a), find(fabric, b)};
  fabric.connect(ends[0], fabric.nodes[ends[0]].ports.size(), ends[1],
                 fabric.nodes[ends[1]].ports.size() + (a == b ? 1 : 0));
  for (const NodeIndex end : ends) {
    auto& node = fabric.nodes[end];
    if (node.type == NodeType::switch_node) continue;
    node.ports.back().guid = Guid{raw(node.guid) + node.ports.size() - 1};
  }
}

void add_hosts(Blueprint& fabric, const std::string& at, unsigned count) {
  for (unsigned number = 0; count > 0; ++number) {
    const std::string name = fmt::format("{}/{}", at, number);
    if (std::ranges::count(fabric.nodes, name, &Blueprint::Node::description) > 0) continue;
    add_node(fabric, NodeType::adapter, name);
    add_cable(fabric, name, at);
    --count;
  }
}

std::shared_ptr<const Subnet> damaged_subnet(unsigned seed) {
  constexpr std::array shapes{"ft3:4",     "ft3:6,pods=3", "ft2:8",       "ft3:6",
                              "torus:3x4", "ring:5",       "dragonfly:2", "random:14,degree=3"};
  std::mt19937 random(seed);
  Blueprint fabric =
      blueprint_of(fmt::format("{},hosts={},remove=0.{:02},seed={}", shapes[seed % shapes.size()],
                               1 + random() % 3, random() % 25, seed));
  std::vector<std::string> switches;
  for (const auto& node : fabric.nodes) {
    if (node.type == NodeType::switch_node) switches.push_back(node.description);
  }
  const auto any_switch = [&] { return switches[random() % switches.size()]; };
  for (unsigned left = random() % 3; left > 0; --left) {
    const std::string name = fmt::format("side-{}", left);
    add_node(fabric, NodeType::switch_node, name);
    add_cable(fabric, name, any_switch());
    switches.push_back(name);
  }
  for (unsigned left = random() % 3; left > 0; --left) {
    const std::string from = any_switch();
    add_cable(fabric, from, any_switch());
  }
  for (unsigned left = random() % 8; left > 0; --left) add_hosts(fabric, any_switch(), 1);

  Subnet subnet = *make_subnet(survey(fabric), seed % 5 == 0 ? 1 : 0);
  const Topology& topology = *subnet.topology;
  for (unsigned left = seed % 3 == 0 ? 6 : 0; left > 0; --left) {
    const PortIndex port = random() % topology.ports().size();
    const PortIndex peer = topology.port(port).peer;
    if (peer != no_port) subnet.hold_back(port);
  }
  return std::make_shared<const Subnet>(std::move(subnet));
}

Routes route(std::string_view engine, const Graph& graph, const RoutingSettings& settings,
             const QosSettings& qos) {
  RoutingResult result = find_engine(engine).value().route({graph, settings, qos});
  if (const auto* refusal = std::get_if<Refusal>(&result))
    throw std::runtime_error(refusal->reason);
  return std::get<Routes>(std::move(result));
}

RoutingSettings with_files(RoutingFiles files) {
  return {.files = std::make_shared<const RoutingFiles>(std::move(files))};
}

RoutingSettings with_engines(std::initializer_list<std::string_view> names, bool no_fallback) {
  RoutingSettings settings{.no_fallback = no_fallback};
  for (const std::string_view name : names) settings.engines.push_back(find_engine(name).value());
  return settings;
}

SwitchIndex switch_named(const SwitchGraph& graph, std::string_view name) {
  return graph.switch_of(node_named(graph.topology(), name));
}

const SwitchGraph::Endpoint& endpoint_named(const SwitchGraph& graph, std::string_view name) {
  return *std::ranges::find(
      graph.endpoints(), node_named(graph.topology(), name),
      [&](const auto& at) { return graph.topology().port(at.end_port).node; });
}

const SwitchGraph::Link& link_between(const SwitchGraph& graph, std::string_view from,
                                      std::string_view to) {
  for (const auto& link : graph.links(switch_named(graph, from))) {
    if (link.to == switch_named(graph, to)) return link;
  }
  throw std::invalid_argument(fmt::format("no link from {} to {}", from, to));
}

std::optional<std::vector<std::uint32_t>> path_of(const Routes& routes, SwitchIndex from, Lid lid) {
  const SwitchGraph& graph = *routes.graph;
  std::vector<std::uint32_t> links;
  while (links.size() <= graph.size()) {
    const PortNumber port = routes.tables.port(from, lid);
    for (const auto& endpoint : graph.endpoints(from)) {
      if (endpoint.port == port && endpoint.lids.contains(lid)) return links;
    }
    const auto* link = graph.link_at(from, port);
    if (link == nullptr) break;
    links.push_back(graph.index_of(*link));
    from = link->to;
  }
  return std::nullopt;
}

std::vector<std::string> way_of(const Routes& routes, std::string_view from, Lid lid) {
  const SwitchGraph& graph = *routes.graph;
  const std::vector<std::uint32_t> links = path_of(routes, switch_named(graph, from), lid).value();
  std::vector<std::string> names;
  names.reserve(links.size());
  for (const auto link : links) names.push_back(graph.node(graph.links()[link].to).description);
  return names;
}

}  // namespace weft::testing
