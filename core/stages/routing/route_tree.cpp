#include "core/stages/routing/route_tree.hpp"

namespace weft {

RouteTree::RouteTree(const SwitchGraph& graph, const Lfts& tables)
    : graph_(graph),
      tables_(tables),
      exits_(graph.size()),
      hops_(graph.size()),
      seen_(graph.size()),
      order_(graph.size()) {}

void RouteTree::trace(const SwitchGraph::Endpoint& destination, Lid lid) {
  for (const SwitchIndex at : graph_.switches()) {
    exits_[at] = graph_.link_at(at, tables_.port(at, lid));
  }
  std::ranges::fill(hops_, no_way);
  std::ranges::fill(seen_, 0);
  if (tables_.port(destination.home, lid) == destination.entry()) hops_[destination.home] = 0;

  auto end = order_.begin();
  for (const SwitchIndex start : graph_.switches()) {
    const auto first = end;
    for (SwitchIndex at = start; seen_[at] == 0; at = exits_[at]->to) {
      seen_[at] = 1;
      *end++ = at;
      if (exits_[at] == nullptr) break;
    }
    std::reverse(first, end);
    for (const SwitchIndex at : std::span(first, end)) {
      if (exits_[at] != nullptr && hops_[exits_[at]->to] != no_way) {
        hops_[at] = hops_[exits_[at]->to] + 1;
      }
    }
  }
}

}  // namespace weft
