#include "core/stages/routing/torus/exact_fit.hpp"

#include <optional>

namespace weft::torus {
namespace {

class Search {
 public:
  Search(Board& board, std::size_t& effort, const FitVisitor& visit)
      : board_(board), effort_(effort), visit_(visit), listed_(board.switch_count()) {}

  void run() {
    for (const SwitchIndex at : board_.switches()) {
      if (!board_.is_placed(at)) continue;
      if (!board_.fits(at, board_.cell_of(at))) return;
      placed_.push_back(at);
    }
    const std::size_t given = placed_.size();
    do {
      if (deduce() && frontier_.empty() && !visit_(board_)) break;
    } while (effort_ > 0 && guess_again());
    undo(given);
  }

 private:
  /// A switch that several cells are left for, and how much was placed before it.
  struct Guess {
    SwitchIndex at;
    Cells untried;
    std::size_t depth;
  };

  void place(SwitchIndex at, Cell cell) {
    board_.place(at, cell);
    placed_.push_back(at);
  }

  void undo(std::size_t depth) {
    for (; placed_.size() > depth; placed_.pop_back()) board_.lift(placed_.back());
  }

  /// Takes the next cell of the latest guess that has one left.
  bool guess_again() {
    while (!guesses_.empty() && guesses_.back().untried.empty()) guesses_.pop_back();
    if (guesses_.empty()) return false;
    Guess& guess = guesses_.back();
    undo(guess.depth);
    place(guess.at, guess.untried.front());
    guess.untried.erase(guess.untried.begin());
    return true;
  }

  /// Whether, with the switch in `cell`, each of its other neighbours has a cell beside it.
  bool leaves_room(SwitchIndex at, Cell cell) const {
    const Cells& around = board_.around(cell);
    auto room = std::ranges::count_if(around, [&](Cell next) { return board_.is_free(next); });
    return std::ranges::all_of(board_.neighbours(at), [&](SwitchIndex other) {
      return board_.is_placed(other) || (room-- > 0 && std::ranges::any_of(around, [&](Cell next) {
                                           return board_.is_free(next) && board_.fits(other, next);
                                         }));
    });
  }

  /// The cells left for a switch that has a placed neighbour.
  Cells candidates(SwitchIndex at) const {
    const SwitchIndex anchor = *std::ranges::find_if(
        board_.neighbours(at), [&](SwitchIndex other) { return board_.is_placed(other); });
    Cells found;
    for (const Cell cell : board_.around(board_.cell_of(anchor))) {
      if (board_.is_free(cell) && board_.fits(at, cell) && leaves_room(at, cell)) {
        found.push_back(cell);
      }
    }
    return found;
  }

  void extend_frontier(SwitchIndex from) {
    for (const SwitchIndex other : board_.neighbours(from)) {
      if (board_.is_placed(other) || listed_[other] == round_) continue;
      listed_[other] = round_;
      frontier_.push_back(other);
    }
  }

  /// Places what is forced, and leaves the narrowest choice as a guess. False at a contradiction.
  bool deduce() {
    ++round_;
    frontier_.clear();
    effort_ -= std::min(effort_, placed_.size() / 32);
    for (const SwitchIndex at : placed_) extend_frontier(at);
    while (!frontier_.empty()) {
      const std::size_t before = placed_.size();
      std::optional<Guess> narrowest;
      for (const SwitchIndex at : std::exchange(frontier_, {})) {
        const Cells cells = candidates(at);
        if (cells.empty() || effort_ == 0) return false;
        --effort_;
        if (cells.size() == 1) {
          place(at, cells.front());
          extend_frontier(at);
          continue;
        }
        frontier_.push_back(at);
        if (!narrowest || cells.size() < narrowest->untried.size()) narrowest = {at, cells, before};
      }
      if (placed_.size() == before) {
        guesses_.push_back(*narrowest);
        break;
      }
    }
    return true;
  }

  Board& board_;
  std::size_t& effort_;
  const FitVisitor& visit_;
  /// In the order of their placing.
  std::vector<SwitchIndex> placed_;
  std::vector<Guess> guesses_;
  /// The unplaced switches that have a placed neighbour.
  std::vector<SwitchIndex> frontier_;
  /// By switch, the last round in which it joined the frontier.
  std::vector<std::uint32_t> listed_;
  std::uint32_t round_ = 0;
};

}  // namespace

void find_exact_fits(Board& board, std::size_t& effort, const FitVisitor& visit) {
  Search(board, effort, visit).run();
}

}  // namespace weft::torus
