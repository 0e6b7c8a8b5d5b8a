#pragma once

#include <vector>

#include "core/services/queries/settings.hpp"
#include "core/services/sa/path_decision.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

/// A port by which a packet leaves a node, and the one by which it came; 0 at its source.
struct PathHop {
  PortIndex output = no_port;
  PortNumber input = 0;
};

/// Decides paths in one view. Making one can visit every port, so keep it as long as the view.
/// It never changes, and any thread may use it.
class PathResolver {
 public:
  /// Demands that have been looked up in the policy, once for all the paths of a query.
  struct Query {
    PathDemands demands;
    RuleIndex::Selection selection;
  };

  /// It shares with `before`, if given, what their views have in common.
  explicit PathResolver(SubnetView view, const SaSettings& settings = {},
                        const PathResolver* before = nullptr);

  const SubnetView& view() const { return view_; }
  /// The router port that the prefix routes choose for another subnet, or `no_port`.
  PortIndex router(std::uint64_t prefix) const;

  /// The demands must be valid.
  Query prepare(const PathDemands& demands) const {
    return {demands, view_.policy ? view_.policy->select(demands.traits) : RuleIndex::Selection{}};
  }
  /// The path between two LIDs. Whether the requester may see it is the caller's to check.
  PathDecision resolve(const Query& query, PathEnd source, PathEnd destination) const;
  /// Brings what `resolve` reads of these end ports into the cache.
  void warm(std::span<const PortIndex> ports) const;
  /// The installed route, as far as it goes.
  std::vector<PathHop> hops(PortIndex source, PathEnd destination) const;

 private:
  /// All that a walk needs of a port, in one cache line.
  struct alignas(32) Link {
    /// `no_port` unless the link carries traffic.
    PortIndex peer = no_port;
    SwitchIndex own_switch = no_switch;
    SwitchIndex peer_switch = no_switch;
    /// The port itself.
    PortIndex port = no_port;
    std::uint32_t megabits = 0;
    /// For any input port, unless `drops_by_input`.
    std::uint16_t dropped_sls = 0;
    bool drops_by_input = false;
    PortNumber peer_number = 0;
    PortNumber peer_port_count = 0;
    Mtu mtu = Mtu::bytes_256;
    Rate rate = Rate::gbps_2_5;

    bool is_trunk() const { return own_switch != no_switch && peer_switch != no_switch; }
    bool operator==(const Link&) const = default;
  };

  void add_links_of(NodeIndex index);
  void tell_peer_of(PortIndex port);
  /// Returns whether all links between switches are as they were.
  bool revise(const PathResolver& before);
  void survey_trunks();
  /// Whether a route is sure to arrive, and its links between switches to change nothing.
  bool only_ends_matter(PortIndex source, PortIndex destination) const;
  /// Visits each hop. It gives the port at which the route ends short, or `no_port`.
  template <class Visit>
  PortIndex walk(PortIndex source, PathEnd destination, Visit visit) const;
  std::uint16_t dropped_at(PathHop hop) const;
  /// The hop by which all these SLs have been dropped.
  PortIndex dropper_of(const PathDecision& path, std::uint16_t sls) const;

  PathRefusal decide(const Query& query, PathDecision& path) const;
  PathRefusal follow_route(PathDecision& path) const;
  void apply_level(PathDecision& path) const;
  void round_rate(PathDecision& path) const;
  PathRefusal choose_pkey(const PathDemands& demands, PathDecision& path) const;
  PathRefusal choose_sl(const PathDemands& demands, PathDecision& path) const;

  SubnetView view_;
  bool original_rates_only_;
  bool engine_shapes_sl_;
  PrefixRoutes prefix_routes_;
  /// The router ports that have LIDs, in the order of their nodes' GUIDs.
  std::vector<PortIndex> routers_;
  SharedArray<Link> links_;
  /// By switch. Empty unless routes between hosts may go unwalked.
  std::vector<SwitchIndex> islands_;
  /// The least that any link between switches offers.
  Mtu trunk_mtu_ = Mtu::bytes_4096;
  std::uint32_t trunk_megabits_ = ~0U;
};

}  // namespace weft
