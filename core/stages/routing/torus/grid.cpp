#include "core/stages/routing/torus/grid.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace weft::torus {

std::string to_string(Direction direction) {
  return {is_plus(direction) ? '+' : '-', dimension_name(dimension_of(direction))};
}

std::string to_string(const Point& point) { return fmt::format("({})", fmt::join(point, ",")); }

Cell Grid::step(Cell from, Direction direction) const {
  const unsigned dimension = dimension_of(direction);
  const unsigned last = radix[dimension] - 1;
  Point next = point(from);
  unsigned& coordinate = next[dimension];
  if (coordinate != (is_plus(direction) ? last : 0)) {
    coordinate = is_plus(direction) ? coordinate + 1 : coordinate - 1;
  } else if (wraps(dimension)) {
    coordinate = last - coordinate;
  } else {
    return no_cell;
  }
  return cell(next);
}

Direction Grid::direction(Cell from, Cell to) const {
  for (const Direction direction : all_directions) {
    if (step(from, direction) == to) return direction;
  }
  return Direction::none;
}

unsigned Grid::last_dimension() const {
  if (radix[2] > 1) return 2;
  return radix[1] > 1 ? 1 : 0;
}

std::string to_string(const Grid& grid) {
  const bool is_torus = std::ranges::any_of(
      all_dimensions, [&](unsigned each) { return grid.closed[each] && grid.radix[each] > 1; });
  std::string text = is_torus ? "torus" : "mesh";
  for (const unsigned dimension : all_dimensions) {
    const bool differs = is_torus && !grid.closed[dimension] && grid.radix[dimension] > 1;
    text += fmt::format(" {}{}", grid.radix[dimension], differs ? "m" : "");
  }
  return text;
}

}  // namespace weft::torus
