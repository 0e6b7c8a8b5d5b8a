#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/stages/routing/switch_graph.hpp"
#include "core/stages/routing/torus/grid.hpp"

namespace weft::torus {

/// The cells that differ only in one dimension, named by the one whose coordinate there is 0.
struct Ring {
  Cell start;
  unsigned dimension;
};

/// A fabric whose switches all have coordinates, and whose cables have directions.
class Layout {
 public:
  /// `cells` gives each switch a cell of its own.
  Layout(std::shared_ptr<const SwitchGraph> graph, const Grid& grid, std::vector<Cell> cells);

  const SwitchGraph& graph() const { return *graph_; }
  const Grid& grid() const { return grid_; }
  Cell cell_of(SwitchIndex at) const { return cells_[at]; }
  const Point& point_of(SwitchIndex at) const { return points_[at]; }
  /// `no_switch` for an empty cell and for `no_cell`.
  SwitchIndex occupant(Cell cell) const { return cell == no_cell ? no_switch : occupants_[cell]; }
  bool lacks_switches() const { return graph_->size() < grid_.size(); }

  /// `none` for a stray cable: one whose ends are not neighbours, and which is not used.
  Direction direction_of(const SwitchGraph::Link& link) const {
    return directions_[graph_->index_of(link)];
  }
  /// The parallel links that leave a switch in a direction, in the order of its ports.
  std::span<const SwitchGraph::Link* const> links(SwitchIndex from, Direction direction) const {
    return bundles_[from][index_of(direction)];
  }
  /// The switch that they lead to, or `no_switch` if there are none.
  SwitchIndex next(SwitchIndex from, Direction direction) const {
    return links(from, direction).empty() ? no_switch : links(from, direction).front()->to;
  }

  /// The most ports that lead one way, or to end ports: what `portgroup_max_ports` limits.
  unsigned largest_port_group(SwitchIndex at) const;

  Ring ring_of(SwitchIndex at, unsigned dimension) const;
  /// Every ring of every dimension in use.
  std::vector<Ring> rings() const;
  /// A ring's cells, by coordinate.
  std::vector<Cell> cells_of(Ring ring) const;
  /// Into how many stretches failures have cut a ring: 0 if it is whole and closed, or empty.
  unsigned stretches(Ring ring) const;
  /// The rings of more than one stretch, which dimension order cannot route.
  std::vector<Ring> split_rings() const;

  /// `"description" (0xGUID) at (x,y,z)`.
  std::string name(SwitchIndex at) const;

 private:
  using Bundle = std::vector<const SwitchGraph::Link*>;

  std::shared_ptr<const SwitchGraph> graph_;
  Grid grid_;
  std::vector<Cell> cells_;
  std::vector<Point> points_;
  std::vector<SwitchIndex> occupants_;
  std::vector<Direction> directions_;
  std::vector<std::array<Bundle, all_directions.size()>> bundles_;
};

}  // namespace weft::torus
