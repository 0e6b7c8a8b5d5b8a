#include "tests/unit/torus/torus_rig.hpp"

#include <random>

#include "core/stages/routing/torus/engine.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft::testing {

using namespace torus;

TorusRig::TorusRig(Point radix, std::string_view kinds, unsigned hosts)
    : blueprint(blueprint_of(fmt::format("torus:{},hosts={}", fmt::join(radix, "x"), hosts))),
      config{.grid = {radix, {kinds[0] == 't', kinds[1] == 't', kinds[2] == 't'}}},
      first_switch_(hosts * grid().size()) {
  for (Cell cell = 0; cell < grid().size(); ++cell) {
    for (const unsigned dimension : all_dimensions) {
      const Point point = grid().point(cell);
      const bool at_end = point[dimension] + 1 == radix[dimension];
      if (at_end && radix[dimension] > 2 && !grid().closed[dimension]) cut(point, dimension);
    }
  }
  config.seeds = {seed_at({0, 0, 0})};
  qos.enabled = true;
  VlArbTable even{};
  for (std::uint8_t vl = 0; vl < 8; ++vl) even[vl] = {Vl{vl}, 16};
  qos.common.vlarb_high = VlArbTable{};
  qos.classes[raw(PortClass::switch_external)].vlarb_low = even;
  qos.classes[raw(PortClass::adapter)].vlarb_low = VlArbTable{even[0], even[1]};
}

Cell TorusRig::cell_of(const Node& node) const { return raw(node.guid()) - raw(guid({0, 0, 0})); }

Point TorusRig::following(Point point, unsigned dimension) const {
  point[dimension] = (point[dimension] + 1) % grid().radix[dimension];
  return point;
}

TorusSeed TorusRig::seed_at(const Point& point) const {
  TorusSeed seed{.common = guid(point), .position = point};
  for (const Direction direction : all_directions) {
    const Cell next = grid().step(grid().cell(point), direction);
    const bool is_spare = !is_plus(direction) && seed.neighbours[index_of(opposite(direction))] &&
                          !needs_both_links(grid(), dimension_of(direction));
    if (next != no_cell && !is_spare)
      seed.neighbours[index_of(direction)] = guid(grid().point(next));
  }
  return seed;
}

std::pair<PortNumber, PortNumber> TorusRig::cut(const Point& point, unsigned dimension) {
  std::pair<PortNumber, PortNumber> ends;
  const auto& ports = blueprint.nodes[node(point)].ports;
  for (std::size_t port = 1; port < ports.size(); ++port) {
    if (ports[port].peer != node(following(point, dimension))) continue;
    ends = {port, ports[port].peer_port};
    blueprint.disconnect(node(point), port);
  }
  return ends;
}

void TorusRig::fail(const Point& point) {
  for (std::size_t port = 1; port < blueprint.nodes[node(point)].ports.size(); ++port) {
    blueprint.disconnect(node(point), port);
  }
}

void TorusRig::cable(const Point& a, const Point& b) {
  blueprint.connect(node(a), blueprint.nodes[node(a)].ports.size(), node(b),
                    blueprint.nodes[node(b)].ports.size());
}

void TorusRig::cross(const Point& a, unsigned a_dimension, const Point& b, unsigned b_dimension) {
  const auto [a_port, a_far_port] = cut(a, a_dimension);
  const auto [b_port, b_far_port] = cut(b, b_dimension);
  blueprint.connect(node(a), a_port, node(following(b, b_dimension)), b_far_port);
  blueprint.connect(node(b), b_port, node(following(a, a_dimension)), a_far_port);
}

std::shared_ptr<const SwitchGraph> TorusRig::graph() const {
  return make_graph(blueprint, lmc, max_op_vls);
}

RoutingPlan TorusRig::plan() const { return plan(make_subnet(survey(blueprint), lmc, max_op_vls)); }

RoutingPlan TorusRig::plan(std::shared_ptr<const Subnet> subnet) const {
  const RoutingSettings settings{.engines = {{std::string(torus_engine_name), route_torus}},
                                 .no_fallback = true,
                                 .allow_credit_loops = allow_credit_loops,
                                 .torus = std::make_shared<const TorusConfig>(config)};
  return plan_routes(std::move(subnet), settings, qos);
}

std::string TorusRig::judge_path_sls(const Routes& routes) const {
  const SwitchGraph& graph = *routes.graph;
  std::vector<Point> points;
  std::vector<SwitchGraph::Endpoint> ends;
  for (const SwitchIndex at : graph.switches()) {
    points.push_back(grid().point(cell_of(graph.node(at))));
    ends.push_back(graph.endpoints(at).back());
  }
  const unsigned* const radix = grid().radix.data();
  for (std::size_t from = 0; from < ends.size(); ++from) {
    const unsigned* const a = points[from].data();
    for (std::size_t to = 0; to < ends.size(); ++to) {
      const unsigned* const b = points[to].data();
      unsigned expected = 8;
      for (unsigned d = 0; d < dimension_count; ++d) {
        if (2 * (a[d] > b[d] ? a[d] - b[d] : b[d] - a[d]) > radix[d]) expected |= 1U << d;
      }
      const Sl sl = routes.hooks->path_sl(ends[from].end_port, ends[to].lids.base, Sl{13});
      if (raw(sl) == expected) continue;
      return fmt::format("SL {} from {} to {}", sl, to_string(points[from]), to_string(points[to]));
    }
  }
  return {};
}

std::string TorusRig::judge(const RoutingPlan& plan) const {
  if (!plan.routed()) return verdict_of(plan);
  if (!plan.proof->flawless()) return "the proof fails: " + plan.proof->failure();
  const auto switches = plan.routes->graph->switches();
  const std::vector<SwitchIndex> all(switches.begin(), switches.end());
  const MulticastLinks tree = *plan.routes->hooks->multicast_tree(all);
  if (tree.size() + 1 != all.size()) return "the multicast tree does not span the fabric";
  DependencyGraph dependencies = plan.proof->dependencies();
  for (const Sl sl : {Sl{0}, Sl{8}}) {
    if (!dependencies.try_add_tree(tree, all, sl)) return "multicast closes a credit loop";
  }
  return judge_path_sls(*plan.routes);
}

TorusRig random_torus(std::mt19937& random, std::size_t most_switches) {
  Grid grid;
  while (grid.size() < 4 || grid.size() > most_switches) {
    for (unsigned& radix : grid.radix) radix = 2 + random() % 7;
    if (random() % 2 == 0) grid.radix[random() % 3] = 1;
  }
  std::string kinds;
  while (kinds.size() < dimension_count) kinds += random() % 4 == 0 ? 'm' : 't';
  return TorusRig(grid.radix, kinds);
}

std::string verdict_of(const RoutingPlan& plan) {
  return plan.routed() ? "routed" : plan.refusals.front().reason;
}

}  // namespace weft::testing
