#include "core/routing/torus/board.hpp"

namespace weft::torus {

Neighbours neighbours_of(const SwitchGraph& graph) {
  Neighbours neighbours(graph.size());
  for (const SwitchGraph::Link& link : graph.links()) {
    std::vector<SwitchIndex>& known = neighbours[link.from];
    if (std::ranges::count(known, link.to) == 0) known.push_back(link.to);
  }
  return neighbours;
}

Neighbours without_squareless_cables(const Neighbours& neighbours) {
  const auto is_in_a_square = [&](SwitchIndex a, SwitchIndex b) {
    return std::ranges::any_of(neighbours[b], [&](SwitchIndex c) {
      return c != a && std::ranges::any_of(neighbours[c], [&](SwitchIndex d) {
               return d != b && std::ranges::count(neighbours[a], d) != 0;
             });
    });
  };
  Neighbours kept = neighbours;
  for (SwitchIndex at = 0; at < kept.size(); ++at) {
    std::erase_if(kept[at], [&](SwitchIndex other) { return !is_in_a_square(at, other); });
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
