#pragma once

#include "control/answers/health.hpp"
#include "core/stages/routing/quality.hpp"

namespace weft::control {

/// Collects what a page draws on one subnet's cabling.
class FabricMap {
 public:
  /// Links begin in their `link_state`. The subnet outlives the map.
  FabricMap(const Subnet& subnet, const Drains& drains);

  /// Gives the link of a port, which may be of another topology, a state.
  void mark(const Topology& topology, PortIndex port, std::string_view state);
  /// Adds the links and the switches that have gone. The state outlives the map.
  void add_losses(const FabricState& state);
  /// Counts the routes between hosts on each link, as the column `load` or `load_before`.
  void add_loads(const char* column, const Routes& routes, const RouteQuality& quality);
  void add_moved_entries(const Routes& routes, std::span<const std::uint32_t> by_switch);

  Json json() const;

 private:
  void add_lost_link(const DownLink& link, std::string_view state);
  void add_lost_switches(Json& switches, Json& links, std::span<const std::uint32_t> places) const;
  Json link_json(PortIndex port, PortIndex peer, std::span<const std::uint32_t> places) const;

  const Subnet& subnet_;
  const Topology& topology_;
  std::set<Guid> drained_;
  /// By port.
  std::vector<std::string_view> states_;
  std::vector<PortIndex> peers_;
  std::map<std::string_view, std::vector<std::uint64_t>> loads_;
  /// Hosts that have left the fabric, by the switch port that led to them, with the link's state.
  std::map<PortIndex, std::pair<DownLink::End, std::string_view>> departed_;
  std::vector<LostNode> lost_switches_;
  /// By node.
  std::vector<std::uint32_t> moved_;
};

/// The map of a fabric as it is.
Json map_of(const FabricState& state);

}  // namespace weft::control
