#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace weft::torus {

/// Dimensions are numbered in the order in which they are routed: x, y, z.
inline constexpr unsigned dimension_count = 3;
inline constexpr std::array<unsigned, dimension_count> all_dimensions{0, 1, 2};
constexpr char dimension_name(unsigned dimension) { return "xyz"[dimension]; }

/// One of the six ways out of a switch.
enum class Direction : std::uint8_t { x_plus, x_minus, y_plus, y_minus, z_plus, z_minus, none };
inline constexpr std::array all_directions{Direction::x_plus, Direction::x_minus,
                                           Direction::y_plus, Direction::y_minus,
                                           Direction::z_plus, Direction::z_minus};

constexpr unsigned index_of(Direction direction) { return static_cast<unsigned>(direction); }
constexpr unsigned dimension_of(Direction direction) { return index_of(direction) / 2; }
constexpr bool is_plus(Direction direction) { return index_of(direction) % 2 == 0; }
constexpr Direction plus(unsigned dimension) { return static_cast<Direction>(2 * dimension); }
constexpr Direction minus(unsigned dimension) { return static_cast<Direction>(2 * dimension + 1); }
constexpr Direction opposite(Direction direction) {
  return static_cast<Direction>(index_of(direction) ^ 1U);
}
/// `+x` to `-z`.
std::string to_string(Direction direction);

/// A switch's coordinates.
using Point = std::array<unsigned, dimension_count>;
/// `(1,0,2)`.
std::string to_string(const Point& point);

/// A point's rank in a grid, with z counting fastest.
using Cell = std::uint32_t;
inline constexpr Cell no_cell = ~Cell{0};

/// The shape of a torus or a mesh. Each dateline lies between coordinates `radix - 1` and 0.
struct Grid {
  std::array<unsigned, dimension_count> radix{1, 1, 1};
  /// Whether a dimension is a ring, as opposed to a line.
  std::array<bool, dimension_count> closed{true, true, true};

  std::size_t size() const { return std::size_t{radix[0]} * radix[1] * radix[2]; }
  Cell cell(const Point& point) const {
    return (point[0] * radix[1] + point[1]) * radix[2] + point[2];
  }
  Point point(Cell cell) const {
    return {cell / radix[2] / radix[1], cell / radix[2] % radix[1], cell % radix[2]};
  }

  /// Whether cables cross the dateline. All those of a ring of two count as parallel links.
  bool wraps(unsigned dimension) const { return closed[dimension] && radix[dimension] > 2; }
  /// The next cell in a direction, or `no_cell` at the end of a line.
  Cell step(Cell from, Direction direction) const;
  /// The way from a cell to its neighbour, or `none` if they are not neighbours.
  Direction direction(Cell from, Cell to) const;
  /// The highest dimension of more than one switch.
  unsigned last_dimension() const;

  /// Whether the shorter way round crosses the dateline; of two equal ways, the other is taken.
  /// Path SLs follow this rule in open dimensions too, as they do under OpenSM.
  bool crosses_dateline(unsigned dimension, unsigned from, unsigned to) const {
    return (from > to ? from - to : to - from) > radix[dimension] / 2;
  }

  bool operator==(const Grid&) const = default;
};

/// As the first line of a torus file has it: `torus 4 4 3m`.
std::string to_string(const Grid& grid);

}  // namespace weft::torus
