#include "core/stages/routing/torus/multicast.hpp"

#include <algorithm>
#include <tuple>

namespace weft::torus {
namespace {

bool lacks_a_switch(const Layout& layout, Ring ring) {
  return std::ranges::any_of(layout.cells_of(ring),
                             [&](Cell cell) { return layout.occupant(cell) == no_switch; });
}

}  // namespace

MasterTree::MasterTree(const Layout& layout, SwitchIndex root, Direction first_choice)
    : reached_(layout.graph().size()) {
  reached_[root] = true;
  for (const unsigned dimension : all_dimensions) {
    std::vector<SwitchIndex> starts{root};
    for (const Branch& branch : branches_) starts.push_back(branch.child);
    // Unicast enters the ring of a missing switch from the side, just past the gap. A branch along
    // that ring would carry the dependency round to the root's plane, and so back to the detour.
    const bool has_sides = starts.size() > 1;
    for (const SwitchIndex start : starts) {
      if (has_sides && lacks_a_switch(layout, layout.ring_of(start, dimension))) continue;
      follow_ring(layout, start, dimension);
    }
  }
  hang_the_rest(layout, first_choice);
}

void MasterTree::add(const Layout& layout, SwitchIndex parent, Direction direction) {
  const SwitchGraph::Link& link = *layout.links(parent, direction).front();
  branches_.push_back({parent, link.to, layout.graph().index_of(link)});
  reached_[link.to] = true;
}

void MasterTree::follow_ring(const Layout& layout, SwitchIndex from, unsigned dimension) {
  const bool is_whole = layout.stretches(layout.ring_of(from, dimension)) == 0;
  for (const Direction direction : {plus(dimension), minus(dimension)}) {
    const unsigned dateline = is_plus(direction) ? layout.grid().radix[dimension] - 1 : 0;
    for (SwitchIndex at = from; layout.next(at, direction) != no_switch;
         at = layout.next(at, direction)) {
      if (is_whole && layout.point_of(at)[dimension] == dateline) break;
      add(layout, at, direction);
    }
  }
}

void MasterTree::hang_the_rest(const Layout& layout, Direction first_choice) {
  auto directions = all_directions;
  std::ranges::rotate(directions, directions.begin() + index_of(first_choice));
  for (std::size_t before = ~std::size_t{0}; before != branches_.size();) {
    before = branches_.size();
    // A leaf makes fewer turns than a chain, so each round hangs only on what was there before it.
    const std::vector<bool> was_reached = reached_;
    for (const SwitchIndex at : layout.graph().switches()) {
      for (const Direction direction : directions) {
        const SwitchIndex parent = layout.next(at, direction);
        if (reached_[at] || parent == no_switch || !was_reached[parent]) continue;
        add(layout, parent, opposite(direction));
      }
    }
  }
}

MulticastLinks MasterTree::joining(std::span<const SwitchIndex> members) const {
  std::vector<std::uint32_t> below(reached_.size());
  for (const SwitchIndex member : members) ++below[member];
  MulticastLinks links;
  for (const Branch& branch : branches_ | std::views::reverse) {
    const std::uint32_t beyond = below[branch.child];
    if (beyond > 0 && beyond < members.size()) links.push_back(branch.link);
    below[branch.parent] += beyond;
  }
  return links;
}

std::vector<SwitchIndex> rank_roots(const Layout& layout) {
  const Grid& grid = layout.grid();
  const unsigned last = grid.last_dimension();
  std::vector<unsigned> missing_in_plane(grid.radix[last]);
  for (Cell cell = 0; cell < grid.size(); ++cell) {
    if (layout.occupant(cell) == no_switch) ++missing_in_plane[grid.point(cell)[last]];
  }
  const auto rank = [&](SwitchIndex at) {
    const Point& point = layout.point_of(at);
    unsigned distance = 0;
    for (const unsigned dimension : all_dimensions) {
      const unsigned middle = grid.radix[dimension] / 2;
      distance += std::max(middle, point[dimension]) - std::min(middle, point[dimension]);
    }
    return std::tuple(missing_in_plane[point[last]], distance, layout.cell_of(at));
  };
  const auto switches = layout.graph().switches();
  std::vector<SwitchIndex> roots(switches.begin(), switches.end());
  std::ranges::sort(roots, {}, rank);
  return roots;
}

}  // namespace weft::torus
