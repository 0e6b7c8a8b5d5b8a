#pragma once

#include <random>

#include "core/fabric/topology/blueprint.hpp"
#include "core/stages/routing/planner.hpp"
#include "core/stages/routing/torus/torus_config.hpp"

namespace weft::testing {

/// A torus whose true coordinates are known, to be damaged and then routed.
class TorusRig {
 public:
  /// `kinds` has `t` or `m` for each dimension. The seed is at the origin, with the SM's host.
  explicit TorusRig(torus::Point radix, std::string_view kinds = "ttt", unsigned hosts = 1);

  const torus::Grid& grid() const { return config.grid; }
  /// The switch's index in `blueprint`.
  NodeIndex node(const torus::Point& point) const { return first_switch_ + grid().cell(point); }
  Guid guid(const torus::Point& point) const { return blueprint.nodes[node(point)].guid; }
  torus::Cell cell_of(const Node& node) const;
  /// A seed around any switch that keeps the origin where it is.
  TorusSeed seed_at(const torus::Point& point) const;

  /// Pulls the cables from a switch to the next in a dimension, and returns the last one's ports.
  std::pair<PortNumber, PortNumber> cut(const torus::Point& point, unsigned dimension);
  void fail(const torus::Point& point);
  /// Adds a cable on new ports.
  void cable(const torus::Point& a, const torus::Point& b);
  /// Exchanges the far ends of two cables.
  void cross(const torus::Point& a, unsigned a_dimension, const torus::Point& b,
             unsigned b_dimension);

  std::shared_ptr<const SwitchGraph> graph() const;
  /// Routes with torus-2QoS alone.
  RoutingPlan plan() const;
  RoutingPlan plan(std::shared_ptr<const Subnet> subnet) const;

  /// Empty if all LIDs are reached, unicast and multicast together have no credit loop, and every
  /// path has the SL that it has in the whole torus. Otherwise what is wrong.
  std::string judge(const RoutingPlan& plan) const;

  Blueprint blueprint;
  TorusConfig config;
  QosSettings qos;
  unsigned lmc = 0;
  unsigned max_op_vls = 5;
  bool allow_credit_loops = false;

 private:
  torus::Point following(torus::Point point, unsigned dimension) const;
  std::string judge_path_sls(const Routes& routes) const;

  NodeIndex first_switch_;
};

/// A whole torus, mesh or mixture of 2 or 3 dimensions with radices 2 to 8.
TorusRig random_torus(std::mt19937& random, std::size_t most_switches);

/// Why a plan has no routes, or `routed`.
std::string verdict_of(const RoutingPlan& plan);

}  // namespace weft::testing
