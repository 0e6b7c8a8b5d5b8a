#pragma once

#include <optional>

#include "core/stages/routing/dependency_graph.hpp"

namespace weft {

class QosTables;

/// How many LIDs are routed over each link, and through each turn. When a turn's count falls to 0
/// its dependency is gone, which a repair can so tell without reading the tables.
struct RouteCounts {
  std::vector<std::uint32_t> by_link;
  TurnTable by_turn;

  bool operator==(const RouteCounts&) const = default;
};

/// Whether routes deliver every packet and are free of credit loops.
///
/// Routes between hosts (adapters and routers) decide whether the proof holds, and the SM's port
/// counts as a host wherever it is, since all of them ask the SA. Routes from or to any other
/// switch carry only management datagrams, so their faults are warnings.
class Proof {
 public:
  /// One step of a credit loop: the switch port that packets wait to leave by, and their VL.
  struct Step {
    PortIndex port;
    Vl vl;
  };

  /// What is wrong with one kind of route.
  struct Findings {
    /// The pairs of a source switch and a LID on its island for which packets do not arrive.
    std::uint64_t missing_routes = 0;
    /// The lowest such LID, and the lowest switch that does not reach it.
    std::optional<std::pair<Lid, SwitchIndex>> first_missing;
    /// A credit loop; empty if there is none.
    std::vector<Step> loop;
  };

  Proof(std::shared_ptr<const SwitchGraph> graph, Findings hosts, Findings all,
        DependencyGraph dependencies, std::optional<RouteCounts> counts = std::nullopt);

  bool holds() const { return reaches_all_hosts() && loop_free(); }
  bool reaches_all_hosts() const { return hosts_.missing_routes == 0; }
  bool loop_free() const { return hosts_.loop.empty(); }
  /// Whether it also holds for the routes from and to switches.
  bool flawless() const { return all_.missing_routes == 0 && all_.loop.empty(); }

  const Findings& between_hosts() const { return hosts_; }
  const Findings& between_all() const { return all_; }

  /// Why it does not hold, naming switches and ports; empty if it does.
  std::string failure() const;
  /// What is wrong only with routes from or to switches.
  std::vector<std::string> warnings() const;

  /// The dependencies of all routes, or of those between hosts if all together have a loop.
  /// Copy it to add multicast trees or the turns of new routes.
  const DependencyGraph& dependencies() const { return *dependencies_; }
  /// Only if all routes together have no credit loop on one VL.
  const std::optional<RouteCounts>& counts() const { return *counts_; }

 private:
  std::string describe_missing(const Findings& findings) const;
  std::string describe_loop(const Findings& findings) const;

  std::shared_ptr<const SwitchGraph> graph_;
  Findings hosts_;
  Findings all_;
  std::shared_ptr<const DependencyGraph> dependencies_;
  std::shared_ptr<const std::optional<RouteCounts>> counts_;
};

/// Checks routes with every SL that a path can be given and the SL2VL maps of `qos`. Where the maps
/// in the devices are unknown, as with QoS off, all SLs are taken to share one VL.
Proof prove(const Routes& routes, const QosTables& qos);

/// Checks routes as if all SLs shared one VL. What holds so holds with any maps.
Proof prove_on_one_vl(const Routes& routes);

}  // namespace weft
