#pragma once

#include <optional>
#include <vector>

#include "core/base/ids.hpp"
#include "core/stages/routing/torus/grid.hpp"

namespace weft {

/// A switch and its neighbours, which together fix the origin and the directions of a torus.
struct TorusSeed {
  /// The node GUID of the switch that all the seed's links leave.
  Guid common{};
  /// Where that switch stands: the negative of each `dateline` position, modulo the radix.
  torus::Point position{};
  /// By `torus::Direction`.
  std::array<std::optional<Guid>, torus::all_directions.size()> neighbours;

  bool operator==(const TorusSeed&) const = default;
};

/// What `torus-2QoS.conf` says. Members that hold one keyword are named after it.
struct TorusConfig {
  torus::Grid grid;
  /// The first whose switches are all present is used.
  std::vector<TorusSeed> seeds;
  unsigned portgroup_max_ports = 16;
  /// Without duplicates. Ports that it leaves out follow in ascending order.
  std::vector<PortNumber> port_order;
  unsigned max_changes = 32;

  bool operator==(const TorusConfig&) const = default;
};

/// Whether a seed must give both links of a dimension. A ring of four is itself a square, so
/// the cabling cannot tell going straight on from turning a corner.
inline bool needs_both_links(const torus::Grid& grid, unsigned dimension) {
  return grid.closed[dimension] && grid.radix[dimension] == 4;
}

/// The cell of a seed's neighbour, or `no_cell` if that lies beyond the end of a line.
inline torus::Cell seed_neighbour(const torus::Grid& grid, const TorusSeed& seed,
                                  torus::Direction direction) {
  const torus::Cell common = grid.cell(seed.position);
  const torus::Cell next = grid.step(common, direction);
  const bool is_pair = grid.radix[dimension_of(direction)] == 2;
  return next == torus::no_cell && is_pair ? grid.step(common, opposite(direction)) : next;
}

}  // namespace weft
