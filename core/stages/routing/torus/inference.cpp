#include "core/stages/routing/torus/inference.hpp"

#include <algorithm>
#include <set>

#include "core/stages/routing/torus/placement.hpp"
#include "core/stages/routing/torus/shape_search.hpp"

namespace weft::torus {
namespace {

constexpr SwitchIndex lowest_guid = 0;
/// Stands for the port of a link that is not there, and sorts after all others.
constexpr unsigned absent = 256;

/// How one dimension of a found layout is to be read.
struct Axis {
  unsigned dimension;
  unsigned radix;
  bool closed;
  bool mirrored;
  /// The coordinate that becomes 0.
  unsigned origin;
  /// The first port by which the switch with the lowest GUID leaves along it.
  unsigned port;

  unsigned coordinate(const Point& found) const {
    const unsigned above = (found[dimension] + radix - origin) % radix;
    return mirrored ? (radix - above) % radix : above;
  }
};

Axis read_axis(const Layout& layout, unsigned dimension) {
  const auto port = [&](Direction direction) -> unsigned {
    const auto links = layout.links(lowest_guid, direction);
    return links.empty() ? absent : links.front()->port;
  };
  const unsigned up = port(plus(dimension));
  const unsigned down = port(minus(dimension));
  const unsigned radix = layout.grid().radix[dimension];
  Axis axis{.dimension = dimension,
            .radix = radix,
            .closed = radix != 2,
            .mirrored = down < up,
            .origin = layout.point_of(lowest_guid)[dimension],
            .port = radix == 1 ? absent + 1 : std::min(up, down)};
  if (const auto end = find_open_end(layout, dimension)) {
    axis.closed = false;
    axis.origin = axis.mirrored ? (*end + radix - 1) % radix : *end;
  }
  return axis;
}

/// The same placement with open ends at the datelines, and free of the search's accidents.
Layout normalised(const std::shared_ptr<const SwitchGraph>& graph, const Layout& found) {
  std::array axes{read_axis(found, 0), read_axis(found, 1), read_axis(found, 2)};
  std::ranges::stable_sort(axes, {}, &Axis::port);
  const Grid grid{.radix = {axes[0].radix, axes[1].radix, axes[2].radix},
                  .closed = {axes[0].closed, axes[1].closed, axes[2].closed}};
  std::vector<Cell> cells;
  for (const SwitchIndex at : graph->switches()) {
    const Point& point = found.point_of(at);
    cells.push_back(grid.cell(
        {axes[0].coordinate(point), axes[1].coordinate(point), axes[2].coordinate(point)}));
  }
  return {graph, grid, std::move(cells)};
}

/// A seed that names fewer switches is less likely to lose one; one with more leaves less doubt.
enum class SeedLinks { needed, all };

/// A seed around one switch, if it has the links for one and none of the switches is taken.
std::optional<TorusSeed> seed_at(const Layout& layout, SwitchIndex at, SeedLinks links,
                                 const std::set<Guid>& taken) {
  TorusSeed seed{.common = layout.graph().node(at).guid(), .position = layout.point_of(at)};
  if (taken.contains(seed.common)) return std::nullopt;
  for (const unsigned dimension : all_dimensions) {
    if (layout.grid().radix[dimension] == 1) continue;
    const bool wants_both = needs_both_links(layout.grid(), dimension) ||
                            (links == SeedLinks::all && layout.grid().wraps(dimension));
    unsigned wanted = wants_both ? 2 : 1;
    for (const Direction direction : {plus(dimension), minus(dimension)}) {
      const SwitchIndex next = layout.next(at, direction);
      if (wanted == 0 || next == no_switch) continue;
      const Guid guid = layout.graph().node(next).guid();
      if (taken.contains(guid)) continue;
      seed.neighbours[index_of(direction)] = guid;
      --wanted;
    }
    if (wanted > 0) return std::nullopt;
  }
  return seed;
}

/// One seed near the origin and, where there is room, a spare across the fabric from it.
std::vector<TorusSeed> choose_seeds(const Layout& layout, SeedLinks links) {
  const Grid& grid = layout.grid();
  std::vector<TorusSeed> seeds;
  std::set<Guid> taken;
  for (const Cell first :
       {Cell{0}, grid.cell({grid.radix[0] / 2, grid.radix[1] / 2, grid.radix[2] / 2})}) {
    std::optional<TorusSeed> seed;
    for (Cell offset = 0; offset < grid.size() && !seed; ++offset) {
      const SwitchIndex at = layout.occupant((first + offset) % grid.size());
      if (at != no_switch) seed = seed_at(layout, at, links, taken);
    }
    if (!seed) break;
    seeds.push_back(*seed);
    taken.insert(seed->common);
    for (const auto& guid : seed->neighbours) taken.insert(guid.value_or(seed->common));
  }
  return seeds;
}

}  // namespace
}  // namespace weft::torus

namespace weft {

std::optional<TorusConfig> infer_torus(const std::shared_ptr<const SwitchGraph>& graph) {
  const auto found = torus::search_shape(graph);
  if (!found) return std::nullopt;
  const torus::Layout layout = torus::normalised(graph, *found);
  TorusConfig config{.grid = layout.grid(),
                     .seeds = choose_seeds(layout, torus::SeedLinks::needed)};
  if (config.seeds.empty()) return std::nullopt;
  if (std::holds_alternative<Refusal>(torus::place_switches(graph, config))) {
    auto fuller = choose_seeds(layout, torus::SeedLinks::all);
    if (!fuller.empty()) config.seeds = std::move(fuller);
  }
  for (const SwitchIndex at : graph->switches()) {
    config.portgroup_max_ports =
        std::max(config.portgroup_max_ports, layout.largest_port_group(at));
  }
  return config;
}

}  // namespace weft
