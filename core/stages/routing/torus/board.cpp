#include "core/stages/routing/torus/board.hpp"

namespace weft::torus {

Neighbours neighbours_of(const SwitchGraph& graph) {
  Neighbours neighbours(graph.size());
  for (const SwitchGraph::Link& link : graph.links()) {
    std::vector<SwitchIndex>& known = neighbours[link.from];
    if (std::ranges::count(known, link.to) == 0) known.push_back(link.to);
  }
  return neighbours;
}

Neighbours cables_in_squares(const Neighbours& neighbours, unsigned least) {
  const auto count_squares = [&](SwitchIndex a, SwitchIndex b) {
    unsigned squares = 0;
    for (const SwitchIndex c : neighbours[b]) {
      if (c == a) continue;
      squares += std::ranges::count_if(neighbours[c], [&](SwitchIndex d) {
        return d != b && std::ranges::count(neighbours[a], d) != 0;
      });
    }
    return squares;
  };
  Neighbours kept = neighbours;
  for (SwitchIndex at = 0; at < kept.size(); ++at) {
    std::erase_if(kept[at], [&](SwitchIndex other) { return count_squares(at, other) < least; });
  }
  return kept;
}

Board::Board(const Grid& grid, const Neighbours& neighbours)
    : grid_(grid),
      neighbours_(&neighbours),
      around_(grid.size()),
      cells_(neighbours.size(), no_cell),
      occupants_(grid.size(), no_switch) {
  for (Cell cell = 0; cell < grid.size(); ++cell) {
    for (const Direction direction : all_directions) {
      if (const Cell next = grid.step(cell, direction); next != no_cell) {
        around_[cell].push_back(next);
      }
    }
  }
}

unsigned Board::agreeing(SwitchIndex at, Cell cell) const {
  return std::ranges::count_if(neighbours(at), [&](SwitchIndex other) {
    return is_placed(other) && adjacent(cell, cells_[other]);
  });
}

bool Board::fits(SwitchIndex at, Cell cell) const {
  return std::ranges::all_of(neighbours(at), [&](SwitchIndex other) {
    return !is_placed(other) || adjacent(cell, cells_[other]);
  });
}

}  // namespace weft::torus
