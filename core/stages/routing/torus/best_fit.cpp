#include "core/stages/routing/torus/best_fit.hpp"

#include <tuple>

#include "core/stages/routing/torus/exact_fit.hpp"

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

/// Exchanges a switch that has a wrong cable with the occupant of some cell, if at least `gain`
/// more cables fit that way. The switches of the seed stay where they are.
bool exchange(Board& board, SwitchIndex at, const Board& seeded, unsigned gain) {
  const Cell home = board.cell_of(at);
  if (seeded.is_placed(at) || (home != no_cell && board.fits(at, home))) return false;
  for (const Cell cell : cells_near(board, at)) {
    if (cell == home || !seeded.is_free(cell)) continue;
    const SwitchIndex other = board.occupant(cell);
    const unsigned before = fitting_cables(board, at) + fitting_cables(board, other);
    rearrange(board, at, cell, other, home);
    if (fitting_cables(board, at) + fitting_cables(board, other) >= before + gain) return true;
    rearrange(board, at, home, other, cell);
  }
  return false;
}

void complete(Board& board, const Board& seeded) {
  // Every step makes more cables fit, so this ends.
  for (bool changed = true; changed;) {
    while (grow(board)) continue;
    changed = false;
    for (const SwitchIndex at : board.switches()) changed |= exchange(board, at, seeded, 1);
  }
}

Board with_cells(const Board& from, const Neighbours& neighbours) {
  Board board(from.grid(), neighbours);
  for (const SwitchIndex at : from.switches()) {
    if (from.is_placed(at)) board.place(at, from.cell_of(at));
  }
  return board;
}

std::size_t fitting_cables(const Board& board) {
  std::size_t count = 0;
  for (const SwitchIndex at : board.switches()) count += fitting_cables(board, at);
  return count;
}

/// Completes boards from many starts, and keeps those on which most cables fit.
class Contest {
 public:
  Contest(const Board& seeded, const Neighbours& neighbours)
      : seeded_(seeded), neighbours_(neighbours) {}

  void start_from(const Board& start) {
    Board board = with_cells(start, neighbours_);
    complete(board, seeded_);
    const std::size_t score = fitting_cables(board);
    if (score < score_) return;
    if (std::exchange(score_, score) < score) best_.clear();
    if (std::ranges::count(best_, board.cells(), &Board::cells) == 0) best_.push_back(board);
  }

  /// Starts from the exact fits of some of the cables. True if one placed every switch.
  bool start_with(const Neighbours& trusted) {
    constexpr unsigned most_starts = 8;
    Board board = with_cells(seeded_, trusted);
    std::size_t effort = 5'000 + 10 * board.switch_count();
    unsigned starts = 0;
    bool placed_all = false;
    find_exact_fits(board, effort, [&](const Board& fit) {
      start_from(fit);
      placed_all |= fit.is_complete();
      return ++starts < most_starts;
    });
    return placed_all;
  }

  /// Leaves out, one at a time, the cables of the switches that fit badly so far.
  void start_without_suspects() {
    unsigned tries_left = 64;
    const Board leader = best_.front();
    for (const SwitchIndex at : leader.switches()) {
      if (leader.is_placed(at) && leader.fits(at, leader.cell_of(at))) continue;
      for (const SwitchIndex other : neighbours_[at]) {
        if (tries_left-- == 0) return;
        Neighbours rest = neighbours_;
        std::erase(rest[at], other);
        std::erase(rest[other], at);
        start_with(cables_in_squares(rest, 1));
      }
    }
  }

  std::vector<Board> winners() && {
    Board rival = best_.front();
    const auto has_equal_place = [&](SwitchIndex at) { return exchange(rival, at, seeded_, 0); };
    if (std::ranges::any_of(rival.switches(), has_equal_place)) best_.push_back(rival);
    return std::move(best_);
  }

 private:
  const Board& seeded_;
  const Neighbours& neighbours_;
  std::vector<Board> best_;
  std::size_t score_ = 0;
};

}  // namespace

std::vector<Board> find_best_fits(const Board& seeded, const Neighbours& neighbours) {
  Contest contest(seeded, neighbours);
  if (!contest.start_with(cables_in_squares(neighbours, 1))) {
    for (const unsigned least : {2, 3, 4}) contest.start_with(cables_in_squares(neighbours, least));
    contest.start_from(seeded);
    contest.start_without_suspects();
  }
  return std::move(contest).winners();
}

}  // namespace weft::torus
