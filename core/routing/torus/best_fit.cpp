#include "core/routing/torus/best_fit.hpp"

#include <tuple>

namespace weft::torus {
namespace {

/// The best cell for a switch.
struct Proposal {
  SwitchIndex at = no_switch;
  Cell cell = no_cell;
  unsigned support = 0;
  /// Its lead over the second best cell.
  unsigned margin = 0;

  /// One wrong cable can lend a wrong cell no more support than this.
  bool is_safe() const { return support >= 4 && margin >= 2; }
  auto confidence() const { return std::tuple(margin > 0, support, margin); }
};

/// The cables that would fit with the switch in `cell`, and the squares that it could close.
unsigned support_for(const Board& board, SwitchIndex at, Cell cell) {
  const auto closes_square = [&](SwitchIndex other) {
    return !board.is_placed(other) && std::ranges::any_of(board.around(cell), [&](Cell next) {
      return board.is_free(next) && board.agreeing(other, next) > 0;
    });
  };
  return board.agreeing(at, cell) + std::ranges::count_if(board.neighbours(at), closes_square);
}

/// The cells next to any placed neighbour.
std::vector<Cell> cells_near(const Board& board, SwitchIndex at) {
  std::vector<Cell> cells;
  for (const SwitchIndex other : board.neighbours(at)) {
    if (!board.is_placed(other)) continue;
    for (const Cell cell : board.around(board.cell_of(other))) {
      if (std::ranges::count(cells, cell) == 0) cells.push_back(cell);
    }
  }
  return cells;
}

Proposal propose(const Board& board, SwitchIndex at) {
  Proposal best{.at = at};
  for (const Cell cell : cells_near(board, at)) {
    if (!board.is_free(cell)) continue;
    const unsigned support = support_for(board, at, cell);
    if (support > best.support) {
      best = {at, cell, support, support - best.support};
    } else {
      best.margin = std::min(best.margin, best.support - support);
    }
  }
  return best;
}

/// Places every switch that is safe, or else the likeliest. False if there was none.
bool grow(Board& board) {
  Proposal likeliest;
  bool grew = false;
  for (const SwitchIndex at : board.switches()) {
    if (board.is_placed(at)) continue;
    const Proposal proposal = propose(board, at);
    if (proposal.is_safe()) {
      board.place(at, proposal.cell);
      grew = true;
    } else if (proposal.confidence() > likeliest.confidence()) {
      likeliest = proposal;
    }
  }
  if (grew || likeliest.cell == no_cell) return grew;
  board.place(likeliest.at, likeliest.cell);
  return true;
}

unsigned fitting_cables(const Board& board, SwitchIndex at) {
  return at != no_switch && board.is_placed(at) ? board.agreeing(at, board.cell_of(at)) : 0;
}

/// Gives two switches new cells. `no_switch` and `no_cell` are allowed.
void rearrange(Board& board, SwitchIndex a, Cell for_a, SwitchIndex b, Cell for_b) {
  if (board.is_placed(a)) board.lift(a);
  if (b != no_switch && board.is_placed(b)) board.lift(b);
  if (for_a != no_cell) board.place(a, for_a);
  if (b != no_switch && for_b != no_cell) board.place(b, for_b);
}

/// Exchanges a switch with the occupant of some cell, if more cables fit that way.
bool improve(Board& board, SwitchIndex at, const std::vector<Cell>& given) {
  const Cell home = board.cell_of(at);
  if (given[at] != no_cell || (home != no_cell && board.fits(at, home))) return false;
  for (const Cell cell : cells_near(board, at)) {
    const SwitchIndex other = board.occupant(cell);
    if (other == at || (other != no_switch && given[other] != no_cell)) continue;
    const unsigned before = fitting_cables(board, at) + fitting_cables(board, other);
    rearrange(board, at, cell, other, home);
    if (fitting_cables(board, at) + fitting_cables(board, other) > before) return true;
    rearrange(board, at, home, other, cell);
  }
  return false;
}

}  // namespace

void place_by_best_fit(Board& board) {
  const std::vector<Cell> given = board.cells();
  // Every step makes more cables fit, so this ends.
  for (bool changed = true; changed;) {
    while (grow(board)) continue;
    changed = false;
    for (const SwitchIndex at : board.switches()) changed |= improve(board, at, given);
  }
}

}  // namespace weft::torus
