#include "core/stages/routing/torus/shape_search.hpp"

#include "core/stages/routing/torus/exact_fit.hpp"

namespace weft::torus {
namespace {

constexpr std::size_t most_missing_switches = 16;
constexpr std::size_t small_torus = 20;
/// More ways than this to fit one grid from one start mean that the cabling hardly constrains it.
constexpr unsigned most_fits_per_start = 8;

/// How many neighbours each cell has.
std::size_t degree_of(const Grid& grid) {
  std::size_t degree = 0;
  for (const unsigned radix : grid.radix) degree += std::min(radix - 1, 2U);
  return degree;
}

/// The closed grids of one size and degree, the most compact first. Two dimensions of radix 2 are
/// left out: they are the same cabling as one ring of 4, which survives a failed link.
std::vector<Grid> grids_of(unsigned size, std::size_t degree) {
  std::vector<Grid> grids;
  for (unsigned z = 1; z * z * z <= size; ++z) {
    for (unsigned y = z; z * y * y <= size; ++y) {
      const Grid grid{.radix = {size / (y * z), y, z}};
      if (grid.size() == size && degree_of(grid) == degree &&
          std::ranges::count(grid.radix, 2) < 2) {
        grids.push_back(grid);
      }
    }
  }
  std::ranges::stable_sort(grids, {}, [](const Grid& grid) { return grid.radix[0]; });
  return grids;
}

/// The pairs of neighbours without a link, not counting those across the open end of a mesh.
std::size_t count_gaps(const Layout& layout) {
  std::size_t gaps = 0;
  for (const unsigned dimension : all_dimensions) {
    const std::optional<unsigned> open_end = find_open_end(layout, dimension);
    for (const SwitchIndex at : layout.graph().switches()) {
      const SwitchIndex other =
          layout.occupant(layout.grid().step(layout.cell_of(at), plus(dimension)));
      if (other == no_switch || layout.point_of(other)[dimension] == open_end) continue;
      gaps += layout.links(at, plus(dimension)).empty() ? 1 : 0;
    }
  }
  return gaps;
}

class ShapeSearch {
 public:
  ShapeSearch(const std::shared_ptr<const SwitchGraph>& graph, const Neighbours& neighbours)
      : graph_(graph),
        neighbours_(neighbours),
        start_(std::ranges::max_element(neighbours, {}, std::ranges::size) - neighbours.begin()),
        effort_(50'000 + 150 * graph->size()) {}

  std::optional<Layout> run() && {
    const std::size_t count = graph_->size();
    const std::size_t largest = count + std::min(count / 8, most_missing_switches);
    // In a small damaged torus, no switch may have kept all its neighbours.
    const std::size_t least = neighbours_[start_].size();
    const std::size_t most = count < small_torus ? least + 1 : least;
    for (std::size_t degree = least; degree <= most; ++degree) {
      for (std::size_t size = count; size <= largest && !best_; ++size) {
        for (const Grid& grid : grids_of(size, degree)) try_grid(grid);
      }
    }
    return std::move(best_);
  }

 private:
  bool is_done() const { return effort_ == 0 || (best_ && flaws_ == Flaws{}); }

  void try_grid(const Grid& grid) {
    if (is_done()) return;
    Board board(grid, neighbours_);
    board.place(start_, 0);
    try_directions(board, 0);
  }

  /// Tries every way to stand the start's neighbours around it, but for mirror images.
  void try_directions(Board& board, std::size_t placed) {
    if (placed == neighbours_[start_].size()) {
      unsigned fits = 0;
      find_exact_fits(board, effort_, [&](const Board& full) {
        if (full.is_complete()) consider(Layout(graph_, full.grid(), full.cells()));
        return !is_done() && ++fits < most_fits_per_start;
      });
      return;
    }
    for (const unsigned dimension : all_dimensions) {
      Cell cell = board.grid().step(0, plus(dimension));
      if (cell != no_cell && !board.is_free(cell)) cell = board.grid().step(0, minus(dimension));
      if (cell == no_cell || !board.is_free(cell) || is_done()) continue;
      board.place(neighbours_[start_][placed], cell);
      try_directions(board, placed + 1);
      board.lift(neighbours_[start_][placed]);
    }
  }

  void consider(Layout layout) {
    const Flaws flaws{layout.split_rings().size(), count_gaps(layout)};
    // Any sparse enough network can be drawn on a grid, which does not make it a damaged torus.
    if (flaws.split_rings > 0 && flaws.gaps > graph_->size() / 4) return;
    if (best_ && flaws >= flaws_) return;
    best_ = std::move(layout);
    flaws_ = flaws;
  }

  struct Flaws {
    std::size_t split_rings = 0;
    std::size_t gaps = 0;

    auto operator<=>(const Flaws&) const = default;
  };

  const std::shared_ptr<const SwitchGraph>& graph_;
  const Neighbours& neighbours_;
  /// A switch with the most neighbours.
  SwitchIndex start_;
  std::size_t effort_;
  std::optional<Layout> best_;
  Flaws flaws_;
};

}  // namespace

std::optional<unsigned> find_open_end(const Layout& layout, unsigned dimension) {
  if (!layout.grid().wraps(dimension)) return std::nullopt;
  std::vector<bool> entered(layout.grid().radix[dimension]);
  for (const SwitchIndex at : layout.graph().switches()) {
    if (!layout.links(at, minus(dimension)).empty()) entered[layout.point_of(at)[dimension]] = true;
  }
  const auto end = std::find(entered.begin(), entered.end(), false);
  return end == entered.end() ? std::nullopt : std::optional<unsigned>(end - entered.begin());
}

std::optional<Layout> search_shape(const std::shared_ptr<const SwitchGraph>& graph) {
  const Neighbours neighbours = neighbours_of(*graph);
  const std::size_t crowded = std::ranges::count_if(
      neighbours, [](const auto& each) { return each.size() > all_directions.size(); });
  if (graph->size() < 2 || crowded > graph->size() / 8) return std::nullopt;
  if (auto layout = ShapeSearch(graph, neighbours).run()) return layout;
  const Neighbours trusted = cables_in_squares(neighbours, 1);
  return trusted == neighbours ? std::nullopt : ShapeSearch(graph, trusted).run();
}

}  // namespace weft::torus
