#include "core/stages/routing/torus/layout.hpp"

#include <algorithm>

namespace weft::torus {

Layout::Layout(std::shared_ptr<const SwitchGraph> graph, const Grid& grid, std::vector<Cell> cells)
    : graph_(std::move(graph)),
      grid_(grid),
      cells_(std::move(cells)),
      occupants_(grid.size(), no_switch),
      bundles_(cells_.size()) {
  for (const SwitchIndex at : graph_->switches()) {
    occupants_[cells_[at]] = at;
    points_.push_back(grid.point(cells_[at]));
  }
  for (const SwitchGraph::Link& link : graph_->links()) {
    const Direction direction = grid.direction(cells_[link.from], cells_[link.to]);
    directions_.push_back(direction);
    if (direction != Direction::none) bundles_[link.from][index_of(direction)].push_back(&link);
  }
}

unsigned Layout::largest_port_group(SwitchIndex at) const {
  const auto sizes = bundles_[at] | std::views::transform(std::ranges::size);
  return std::max(graph_->endpoints(at).size(), std::ranges::max(sizes));
}

Ring Layout::ring_of(SwitchIndex at, unsigned dimension) const {
  Point start = points_[at];
  start[dimension] = 0;
  return {grid_.cell(start), dimension};
}

std::vector<Ring> Layout::rings() const {
  std::vector<Ring> found;
  for (const unsigned dimension : all_dimensions) {
    if (grid_.radix[dimension] == 1) continue;
    for (Cell cell = 0; cell < grid_.size(); ++cell) {
      if (grid_.point(cell)[dimension] == 0) found.push_back({cell, dimension});
    }
  }
  return found;
}

std::vector<Cell> Layout::cells_of(Ring ring) const {
  std::vector<Cell> cells;
  Point point = grid_.point(ring.start);
  for (; point[ring.dimension] < grid_.radix[ring.dimension]; ++point[ring.dimension]) {
    cells.push_back(grid_.cell(point));
  }
  return cells;
}

unsigned Layout::stretches(Ring ring) const {
  return std::ranges::count_if(cells_of(ring), [&](Cell cell) {
    return occupant(cell) != no_switch && next(occupant(cell), plus(ring.dimension)) == no_switch;
  });
}

std::vector<Ring> Layout::split_rings() const {
  std::vector<Ring> found = rings();
  std::erase_if(found, [&](Ring ring) { return stretches(ring) <= 1; });
  return found;
}

std::string Layout::name(SwitchIndex at) const {
  return fmt::format("{} at {}", graph_->topology().name(graph_->node_index(at)),
                     to_string(points_[at]));
}

}  // namespace weft::torus
