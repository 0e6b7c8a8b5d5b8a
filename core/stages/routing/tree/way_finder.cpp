#include "core/stages/routing/tree/way_finder.hpp"

#include "core/stages/routing/preferences.hpp"

namespace weft {
namespace {

constexpr std::uint32_t unreached = 1U << 30;

std::vector<const SwitchGraph::Link*> in_choice_order(const RoutingInput& input, SwitchIndex at,
                                                      std::span<const SwitchIndex> planes) {
  std::map<SwitchIndex, unsigned> copies;
  std::map<std::tuple<std::size_t, unsigned, SwitchIndex, SwitchIndex>, const SwitchGraph::Link*>
      sorted;
  const std::span<const PortNumber> first = preferred_ports(input, at);
  for (const auto& link : input.graph->links(at)) {
    const std::size_t preference = std::ranges::find(first, link.port) - first.begin();
    sorted[{preference, copies[link.to]++, planes[link.to], link.to}] = &link;
  }
  const auto links = std::views::values(sorted);
  return {links.begin(), links.end()};
}

}  // namespace

/// Dijkstra's search from the destination, with a bucket for each cost.
///
/// Tables cannot tell how a packet arrived, so a switch may be entered from above only if all its
/// own choices descend. Where climbing and descending cost the same, it descends.
class WayFinder::Search {
 public:
  Search(std::span<const Arcs> arcs, Ways& ways)
      : arcs_(arcs), ways_(ways), costs_(arcs.size(), unreached), descends_(arcs.size()) {}

  std::span<const std::uint32_t> run(SwitchIndex destination) {
    reach(destination, 0);
    for (std::uint32_t cost = 0; cost <= dearest_; ++cost) {
      auto& bucket = buckets_[cost % buckets_.size()];
      for (const SwitchIndex at : bucket) {
        if (costs_[at] == cost) settle(at, cost);
      }
      bucket.clear();
    }
    return costs_;
  }

 private:
  void reach(SwitchIndex at, std::uint32_t cost) {
    costs_[at] = cost;
    dearest_ = std::max(dearest_, cost);
    buckets_[cost % buckets_.size()].push_back(at);
  }

  void settle(SwitchIndex at, std::uint32_t cost) {
    auto& choices = ways_.all_choices;
    const std::uint32_t* costs = costs_.data();
    for (const Arc& arc : arcs_[at].down) {
      const SwitchIndex to = arc.choice.to;
      if (costs[to] + arc.weight == cost) {
        if (descends_[to] != 0) choices.push_back(arc.choice);
      } else if (cost + arc.reverse_weight < costs[to]) {
        reach(to, cost + arc.reverse_weight);
      }
    }
    const bool descends = cost == 0 || choices.size() > ways_.starts.back();
    descends_[at] = descends ? 1 : 0;
    for (const Arc& arc : arcs_[at].up) {
      const SwitchIndex to = arc.choice.to;
      if (!descends) {
        if (costs[to] + arc.weight == cost) choices.push_back(arc.choice);
      } else if (cost + arc.reverse_weight < costs[to]) {
        reach(to, cost + arc.reverse_weight);
      }
    }
    ways_.order.push_back(at);
    ways_.starts.push_back(choices.size());
  }

  std::span<const Arcs> arcs_;
  Ways& ways_;
  std::vector<std::uint32_t> costs_;
  std::vector<std::uint8_t> descends_;
  /// Weights are below 256, so no two pending costs share a bucket.
  std::array<std::vector<SwitchIndex>, 256> buckets_;
  std::uint32_t dearest_ = 0;
};

WayFinder::WayFinder(const RoutingInput& input, const WayRule& rule)
    : arcs_(input.graph->size()), branches_(input.graph->size()) {
  const SwitchGraph& graph = *input.graph;
  const std::vector<SwitchIndex> planes = find_planes(graph, rule.tiers);
  const std::vector<std::uint8_t> weights = link_weights(input);
  for (const SwitchIndex at : graph.switches()) {
    for (const auto* link : in_choice_order(input, at, planes)) {
      const bool up = !rule.heights.empty() && rule.heights[link->to] > rule.heights[at];
      const auto index = graph.index_of(*link);
      (up ? arcs_[at].up : arcs_[at].down)
          .push_back(
              {{index, link->to}, weights[index], weights[graph.index_of(graph.reverse(*link))]});
    }
  }
  if (rule.heights.empty()) return;
  grow_tree(graph, rule.hub);
  for (const SwitchIndex at : graph.switches()) {
    if (branches_[at].empty()) grow_tree(graph, at);
  }
}

void WayFinder::grow_tree(const SwitchGraph& graph, SwitchIndex hub) {
  const auto add_branch = [&](SwitchIndex from, SwitchIndex to) {
    Branch& branch = branches_[from].emplace_back(Branch{to});
    for (const auto& link : graph.links(to)) {
      if (link.to == from) branch.back.push_back({graph.index_of(link), from});
    }
  };
  std::vector<SwitchIndex> queue{hub};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const auto& link : graph.links(queue[next])) {
      if (!branches_[link.to].empty()) continue;
      add_branch(link.from, link.to);
      add_branch(link.to, link.from);
      queue.push_back(link.to);
    }
  }
}

void WayFinder::find(SwitchIndex destination, Ways& ways) const {
  ways.order.clear();
  ways.starts.assign(1, 0);
  ways.all_choices.clear();
  Search search(arcs_, ways);
  const auto costs = search.run(destination);
  if (ways.order.size() < arcs_.size()) add_detours(costs, ways);
}

/// A detour follows the spanning tree until it meets a switch that has a way. Its turns from down
/// to up so gather on few switches, and seldom close a loop.
void WayFinder::add_detours(std::span<const std::uint32_t> costs, Ways& ways) const {
  std::vector<std::pair<SwitchIndex, SwitchIndex>> queue{{ways.order.front(), no_switch}};
  queue.reserve(arcs_.size());
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const auto [at, previous] = queue[next];
    for (const Branch& branch : branches_[at]) {
      if (branch.to == previous) continue;
      queue.emplace_back(branch.to, at);
      if (costs[branch.to] != unreached) continue;
      ways.order.push_back(branch.to);
      for (const auto& choice : branch.back) ways.all_choices.push_back(choice);
      ways.starts.push_back(ways.all_choices.size());
    }
  }
}

}  // namespace weft
