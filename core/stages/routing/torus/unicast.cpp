#include "core/stages/routing/torus/unicast.hpp"

#include <algorithm>

#include "core/stages/routing/parallel.hpp"

namespace weft::torus {
namespace {

using Endpoint = SwitchGraph::Endpoint;

/// The way from one switch to every other.
class Compass {
 public:
  Compass(const Layout& layout, SwitchIndex at) : layout_(layout), at_(at) {
    for (const unsigned dimension : all_dimensions) survey(dimension);
  }

  /// The first dimension in which the route can get any nearer decides.
  Direction towards(const Point& target) const {
    for (const unsigned dimension : all_dimensions) {
      const Direction way = ways_[dimension][target[dimension]];
      if (way != Direction::none) return way;
    }
    return Direction::none;
  }

  bool operator==(const Compass& other) const { return ways_ == other.ways_; }

 private:
  /// How far a ring leads in one direction: the hops there are, then the missing switches beyond.
  struct Reach {
    unsigned hops = 0;
    unsigned gap = 0;
  };

  Reach reach(Direction direction) const {
    const unsigned others = layout_.grid().radix[dimension_of(direction)] - 1;
    Reach found;
    SwitchIndex last = at_;
    for (; found.hops < others && layout_.next(last, direction) != no_switch; ++found.hops) {
      last = layout_.next(last, direction);
    }
    for (Cell cell = layout_.grid().step(layout_.cell_of(last), direction);
         cell != no_cell && layout_.occupant(cell) == no_switch;
         cell = layout_.grid().step(cell, direction)) {
      ++found.gap;
    }
    return found;
  }

  void survey(unsigned dimension) {
    const Grid& grid = layout_.grid();
    const unsigned radix = grid.radix[dimension];
    const unsigned own = layout_.point_of(at_)[dimension];
    const Reach up = reach(plus(dimension));
    const Reach down = reach(minus(dimension));
    ways_[dimension].assign(radix, Direction::none);
    for (unsigned target = 0; target < radix; ++target) {
      if (target == own) continue;
      const unsigned above = (target + radix - own) % radix;
      const bool prefers_up = (target > own) != grid.crosses_dateline(dimension, own, target);
      const bool goes_up =
          prefers_up ? above <= up.hops + up.gap : radix - above > down.hops + down.gap;
      // With no hop left before a missing switch, the next dimension takes over.
      if ((goes_up ? up : down).hops == 0) continue;
      ways_[dimension][target] = goes_up ? plus(dimension) : minus(dimension);
    }
  }

  const Layout& layout_;
  SwitchIndex at_;
  /// By dimension and the target's coordinate in it.
  std::array<std::vector<Direction>, dimension_count> ways_;
};

/// A switch and the LIDs at it, in the order in which they are dealt to parallel links.
struct Destination {
  Point point;
  std::vector<Endpoint> endpoints;
};

std::vector<Destination> list_destinations(const Layout& layout,
                                           std::span<const PortNumber> port_order) {
  const auto rank = [&](const Endpoint& endpoint) {
    return endpoint.is_host() ? std::ranges::find(port_order, endpoint.port) - port_order.begin()
                              : -1;
  };
  std::vector<Destination> destinations;
  for (Cell cell = 0; cell < layout.grid().size(); ++cell) {
    const SwitchIndex at = layout.occupant(cell);
    if (at == no_switch) continue;
    const auto endpoints = layout.graph().endpoints(at);
    destinations.push_back({layout.point_of(at), {endpoints.begin(), endpoints.end()}});
    std::vector<Endpoint>& all = destinations.back().endpoints;
    std::ranges::copy(layout.graph().absent(at), std::back_inserter(all));
    std::ranges::sort(all, {}, [&](const Endpoint& each) {
      return std::tuple(rank(each), each.port, each.lids.base);
    });
  }
  return destinations;
}

/// The parallel links of one direction, and whose turn it is.
class Dealer {
 public:
  void add(PortNumber port) { ports_.push_back(port); }

  /// A switch's own LID carries little, and does not use up a turn.
  void deal(const Endpoint& endpoint, std::span<PortNumber> row) {
    std::size_t link = turn_;
    for (PortNumber& entry : row.subspan(raw(endpoint.lids.base), endpoint.lids.size())) {
      entry = ports_[link];
      link = following(link);
    }
    if (endpoint.is_host()) turn_ = following(turn_);
  }

 private:
  std::size_t following(std::size_t link) const { return link + 1 == ports_.size() ? 0 : link + 1; }

  std::vector<PortNumber> ports_;
  std::size_t turn_ = 0;
};

void fill_row(const Layout& layout, SwitchIndex at, std::span<const Destination> destinations,
              std::span<PortNumber> row) {
  const Compass compass(layout, at);
  std::array<Dealer, all_directions.size()> dealers;
  for (const Direction direction : all_directions) {
    for (const auto* link : layout.links(at, direction))
      dealers[index_of(direction)].add(link->port);
  }
  for (const Destination& destination : destinations) {
    const Direction way = compass.towards(destination.point);
    if (way == Direction::none) continue;
    for (const Endpoint& endpoint : destination.endpoints) {
      dealers[index_of(way)].deal(endpoint, row);
    }
  }
}

/// Whether all switches and all LIDs are where they were.
bool same_places(const Layout& before, const Layout& after) {
  const SwitchGraph& old = before.graph();
  const SwitchGraph& graph = after.graph();
  const Lid top = graph.subnet().lids.top();
  if (before.grid() != after.grid() || old.size() != graph.size() || old.subnet().lids.top() != top)
    return false;
  const auto place = [](const Endpoint* each) {
    return each == nullptr ? std::tuple(no_switch, no_route, LidRange{})
                           : std::tuple(each->home, each->port, each->lids);
  };
  for (Lid lid{1}; lid <= top; lid = lid + 1) {
    if (place(old.destination(lid)) != place(graph.destination(lid))) return false;
  }
  return std::ranges::all_of(
      graph.switches(), [&](SwitchIndex at) { return before.cell_of(at) == after.cell_of(at); });
}

bool same_ways(const Layout& before, const Layout& after, SwitchIndex at) {
  constexpr auto port = &SwitchGraph::Link::port;
  const auto same_ports = [&](Direction way) {
    return std::ranges::equal(before.links(at, way), after.links(at, way), {}, port, port);
  };
  return std::ranges::all_of(all_directions, same_ports) &&
         Compass(before, at) == Compass(after, at);
}

}  // namespace

Lfts route_unicast(const Layout& layout, std::span<const PortNumber> port_order,
                   const EarlierTables* earlier) {
  const SwitchGraph& graph = layout.graph();
  const Lid top = graph.subnet().lids.top();
  Lfts tables(graph.size(), top);
  const std::vector<Destination> destinations = list_destinations(layout, port_order);
  const bool may_share = earlier != nullptr && same_places(earlier->layout, layout);
  for_each_run(graph.size(), 32, [&](SwitchIndex first, SwitchIndex end) {
    for (SwitchIndex at = first; at < end; ++at) {
      if (may_share && same_ways(earlier->layout, layout, at)) {
        tables.share_row(at, earlier->tables, at);
      } else {
        fill_row(layout, at, destinations, tables.row(at));
      }
    }
  });
  for (Lid lid{1}; lid <= top; lid = lid + 1) {
    const Endpoint* own = graph.destination(lid);
    if (own != nullptr && tables.port(own->home, lid) != own->entry())
      tables.set(own->home, lid, own->entry());
  }
  return tables;
}

}  // namespace weft::torus
