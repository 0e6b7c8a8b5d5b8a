#include "core/stages/routing/torus/faults.hpp"

#include <algorithm>

namespace weft::torus {
namespace {

using Link = SwitchGraph::Link;

std::string missing_switch(const Layout& layout, Cell cell) {
  return "the switch at " + to_string(layout.grid().point(cell));
}

/// The switch that should be cabled to this one in a direction and is not, if there is one.
SwitchIndex unlinked_neighbour(const Layout& layout, SwitchIndex at, Direction direction) {
  if (!layout.links(at, direction).empty()) return no_switch;
  return layout.occupant(layout.grid().step(layout.cell_of(at), direction));
}

Phrases missing_links(const Layout& layout, Ring ring) {
  Phrases phrases;
  for (const Cell cell : layout.cells_of(ring)) {
    const SwitchIndex at = layout.occupant(cell);
    if (at == no_switch) continue;
    const SwitchIndex other = unlinked_neighbour(layout, at, plus(ring.dimension));
    if (other == no_switch) continue;
    phrases.push_back(fmt::format("the link from {} to {}", layout.name(at), layout.name(other)));
  }
  return phrases;
}

std::string ring_name(const Layout& layout, Ring ring) {
  std::vector<std::string> fixed;
  for (const unsigned dimension : all_dimensions) {
    if (dimension == ring.dimension) continue;
    fixed.push_back(fmt::format("{}={}", dimension_name(dimension),
                                layout.grid().point(ring.start)[dimension]));
  }
  return fmt::format("the {} {} at {}", dimension_name(ring.dimension),
                     layout.grid().wraps(ring.dimension) ? "ring" : "line", fmt::join(fixed, " "));
}

/// Where one end of a stray cable should lead: to a neighbour that its switch has no link to.
std::string proper_ends(const Layout& layout, const Link& stray) {
  Phrases ends;
  for (const Direction direction : all_directions) {
    const SwitchIndex other = unlinked_neighbour(layout, stray.from, direction);
    if (other == no_switch) continue;
    std::string end = fmt::format("its {} neighbour {}", to_string(direction), layout.name(other));
    const auto links = layout.graph().links(other);
    const auto is_stray = [&](const Link& link) {
      return layout.direction_of(link) == Direction::none;
    };
    if (std::ranges::count_if(links, is_stray) == 1) {
      end += fmt::format(" port {}", std::ranges::find_if(links, is_stray)->port);
    }
    ends.push_back(std::move(end));
  }
  if (ends.empty()) return {};
  return fmt::format("; port {} at {} should lead to {}", stray.port,
                     to_string(layout.point_of(stray.from)), fmt::join(ends, " or "));
}

/// The same switch in another snapshot, or `no_switch`.
SwitchIndex counterpart(const Layout& own, SwitchIndex at, const Layout& other) {
  const NodeIndex node = other.graph().topology().find_node(own.graph().node(at).guid());
  return node == no_node ? no_switch : other.graph().switch_of(node);
}

std::string cable_name(const Layout& layout, const Link& link) {
  return fmt::format("the cable from {} port {} to {} port {}", layout.name(link.from), link.port,
                     layout.name(link.to), link.peer_port);
}

/// What `own` has and `other` lacks. The cables of a switch that came or went are not listed.
void add_differences(const Layout& own, const Layout& other, std::string_view verdict,
                     Phrases& phrases) {
  for (const SwitchIndex at : own.graph().switches()) {
    if (counterpart(own, at, other) != no_switch) continue;
    phrases.push_back(fmt::format("{} is {}", own.name(at), verdict));
  }
  for (const Link& link : own.graph().links()) {
    const SwitchIndex from = counterpart(own, link.from, other);
    const SwitchIndex to = counterpart(own, link.to, other);
    if (link.from > link.to || from == no_switch || to == no_switch) continue;
    const Link* same = other.graph().link_at(from, link.port);
    if (same != nullptr && same->to == to && same->peer_port == link.peer_port) continue;
    phrases.push_back(fmt::format("{} is {}", cable_name(own, link), verdict));
  }
}

}  // namespace

Phrases missing_parts(const Layout& layout) {
  Phrases phrases;
  for (Cell cell = 0; cell < layout.grid().size(); ++cell) {
    if (layout.occupant(cell) == no_switch) phrases.push_back(missing_switch(layout, cell));
  }
  for (const Ring ring : layout.rings()) {
    std::ranges::move(missing_links(layout, ring), std::back_inserter(phrases));
  }
  return phrases;
}

Phrases stray_cables(const Layout& layout) {
  Phrases phrases;
  for (const Link& link : layout.graph().links()) {
    if (link.from > link.to || layout.direction_of(link) != Direction::none) continue;
    const std::string remedy =
        proper_ends(layout, link) + proper_ends(layout, layout.graph().reverse(link));
    phrases.push_back(fmt::format("{} does not join neighbours and is not used{}",
                                  cable_name(layout, link),
                                  remedy.empty() ? "; neither switch lacks a link" : remedy));
  }
  return phrases;
}

Phrases split_rings(const Layout& layout) {
  Phrases phrases;
  for (const Ring ring : layout.split_rings()) {
    Phrases causes = missing_links(layout, ring);
    for (const Cell cell : layout.cells_of(ring)) {
      if (layout.occupant(cell) == no_switch) causes.push_back(missing_switch(layout, cell));
    }
    phrases.push_back(fmt::format("{} is cut into {} pieces without {}", ring_name(layout, ring),
                                  layout.stretches(ring), listed(std::move(causes), " and ")));
  }
  return phrases;
}

Phrases changes_between(const Layout& before, const Layout& after) {
  Phrases phrases;
  if (before.grid() != after.grid()) {
    phrases.push_back(fmt::format("the shape was `{}` and is now `{}`", to_string(before.grid()),
                                  to_string(after.grid())));
  }
  add_differences(before, after, "gone", phrases);
  add_differences(after, before, "new", phrases);
  for (const SwitchIndex at : after.graph().switches()) {
    const SwitchIndex old = counterpart(after, at, before);
    if (old == no_switch || before.point_of(old) == after.point_of(at)) continue;
    phrases.push_back(fmt::format("{} was at {}, so its path SLs may have changed", after.name(at),
                                  to_string(before.point_of(old))));
  }
  return phrases;
}

Phrases at_most(std::size_t limit, Phrases phrases) {
  if (phrases.size() > limit) {
    const std::size_t rest = phrases.size() - limit;
    phrases.resize(limit);
    phrases.push_back(fmt::format("{} more of this kind", rest));
  }
  return phrases;
}

std::string listed(Phrases phrases, std::string_view separator) {
  constexpr std::size_t few = 6;
  return fmt::format("{}", fmt::join(at_most(few, std::move(phrases)), separator));
}

}  // namespace weft::torus
