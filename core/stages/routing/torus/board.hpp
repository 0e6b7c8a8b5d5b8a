#pragma once

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <vector>

#include "core/stages/routing/switch_graph.hpp"
#include "core/stages/routing/torus/grid.hpp"

namespace weft::torus {

/// For each switch the switches that it is cabled to, once each, in the order of its ports.
using Neighbours = std::vector<std::vector<SwitchIndex>>;
Neighbours neighbours_of(const SwitchGraph& graph);
/// The cables that are a side of at least so many squares. A proper cable of a whole torus is in
/// two for each other dimension, and a wrong one is mostly in none.
Neighbours cables_in_squares(const Neighbours& neighbours, unsigned least);

/// Some of the cells next to one cell.
using Cells = boost::container::static_vector<Cell, all_directions.size()>;

/// A grid on which switches are being placed, one to a cell.
class Board {
 public:
  /// An empty board. `neighbours` must outlive it.
  Board(const Grid& grid, const Neighbours& neighbours);

  const Grid& grid() const { return grid_; }
  std::size_t switch_count() const { return cells_.size(); }
  auto switches() const { return std::views::iota(SwitchIndex{0}, SwitchIndex(switch_count())); }
  const std::vector<SwitchIndex>& neighbours(SwitchIndex at) const { return (*neighbours_)[at]; }
  const Cells& around(Cell cell) const { return around_[cell]; }
  bool adjacent(Cell a, Cell b) const { return std::ranges::count(around_[a], b) != 0; }

  /// By switch; `no_cell` for those not yet placed.
  const std::vector<Cell>& cells() const { return cells_; }
  Cell cell_of(SwitchIndex at) const { return cells_[at]; }
  bool is_placed(SwitchIndex at) const { return cells_[at] != no_cell; }
  bool is_complete() const { return std::ranges::count(cells_, no_cell) == 0; }
  SwitchIndex occupant(Cell cell) const { return occupants_[cell]; }
  bool is_free(Cell cell) const { return occupants_[cell] == no_switch; }

  /// Puts a switch that has no place into a free cell.
  void place(SwitchIndex at, Cell cell) {
    cells_[at] = cell;
    occupants_[cell] = at;
  }
  /// Takes a placed switch off the board.
  void lift(SwitchIndex at) { occupants_[std::exchange(cells_[at], no_cell)] = no_switch; }

  /// How many of a switch's placed neighbours stand next to `cell`.
  unsigned agreeing(SwitchIndex at, Cell cell) const;
  /// Whether all of them do.
  bool fits(SwitchIndex at, Cell cell) const;

 private:
  Grid grid_;
  const Neighbours* neighbours_;
  std::vector<Cells> around_;
  std::vector<Cell> cells_;
  std::vector<SwitchIndex> occupants_;
};

}  // namespace weft::torus
