#include "core/stages/routing/tree/tiers.hpp"

#include <boost/dynamic_bitset.hpp>
#include <numeric>

#include "core/base/text.hpp"

namespace weft {
namespace {

/// The topmost tier that is told apart from those above it. No real tree is this tall.
constexpr Hops highest_tier = 7;

Hops top_of(const Tiers& tiers) { return tiers.empty() ? 0 : std::ranges::max(tiers); }

std::vector<SwitchIndex> all_switches(const SwitchGraph& graph) {
  return {graph.switches().begin(), graph.switches().end()};
}

/// For each switch of the tiers `low` to `high`, the lowest that it reaches within those tiers.
std::vector<SwitchIndex> find_parts(const SwitchGraph& graph, const Tiers& tiers, Hops low,
                                    Hops high) {
  std::vector<SwitchIndex> parts(graph.size(), no_switch);
  std::vector<SwitchIndex> pending;
  const auto join = [&](SwitchIndex at, SwitchIndex part) {
    if (parts[at] != no_switch || tiers[at] < low || tiers[at] > high) return;
    parts[at] = part;
    pending.push_back(at);
  };
  for (const SwitchIndex lowest : graph.switches()) {
    join(lowest, lowest);
    while (!pending.empty()) {
      const SwitchIndex at = pending.back();
      pending.pop_back();
      for (const auto& link : graph.links(at)) {
        if (tiers[link.to] != tiers[at]) join(link.to, lowest);
      }
    }
  }
  return parts;
}

/// The fewest hosts on any of the fullest switches that together have a quarter of all hosts.
std::uint32_t typical_host_count(const SwitchGraph& graph, std::span<const SwitchIndex> fullest) {
  std::size_t total = 0;
  for (const SwitchIndex at : fullest) total += graph.host_count(at);
  std::size_t passed = 0;
  for (const SwitchIndex at : fullest) {
    passed += graph.host_count(at);
    if (4 * passed >= total) return graph.host_count(at);
  }
  return 0;
}

/// Whether one leaf is cabled to most of the switches that this one is cabled to.
bool has_twin(const SwitchGraph& graph, SwitchIndex at, const std::vector<bool>& is_leaf) {
  const std::vector<SwitchIndex> spines = neighbours_of(graph, at);
  std::vector<std::uint32_t> shared(graph.size());
  for (const SwitchIndex spine : spines) {
    for (const SwitchIndex other : neighbours_of(graph, spine)) {
      if (is_leaf[other] && 3 * ++shared[other] > 2 * spines.size()) return true;
    }
  }
  return false;
}

std::size_t count_sideways(const SwitchGraph& graph, const Tiers& tiers) {
  return std::ranges::count_if(
      graph.links(), [&](const auto& link) { return tiers[link.from] == tiers[link.to]; });
}

using SwitchSet = boost::dynamic_bitset<>;

std::vector<SwitchIndex> order_upwards(const SwitchGraph& graph, const Tiers& tiers) {
  std::vector<SwitchIndex> upwards = all_switches(graph);
  std::ranges::stable_sort(upwards, {}, [&](SwitchIndex at) { return tiers[at]; });
  return upwards;
}

/// By switch: itself and those that it reaches by descending.
std::vector<SwitchSet> find_descendants(const SwitchGraph& graph, const Tiers& tiers) {
  std::vector<SwitchSet> reach(graph.size(), SwitchSet(graph.size()));
  for (const SwitchIndex at : order_upwards(graph, tiers)) {
    reach[at].set(at);
    for (const auto& link : graph.links(at)) {
      if (tiers[link.to] < tiers[at]) reach[at] |= reach[link.to];
    }
  }
  return reach;
}

/// By switch: whether it is a root or can climb to one. A root has most of the leaves' hosts below
/// it, and clearly more than any switch below it has.
std::vector<bool> find_trunk(const SwitchGraph& graph, const Tiers& tiers) {
  const std::vector<SwitchSet> below = find_descendants(graph, tiers);
  std::vector<std::size_t> covered(graph.size());
  std::size_t hosts = 0;
  for (const SwitchIndex other : graph.switches()) {
    const std::size_t own = tiers[other] == 0 ? graph.host_count(other) : 0;
    hosts += own;
    for (SwitchIndex at = 0; own > 0 && at < graph.size(); ++at) {
      if (below[at][other]) covered[at] += own;
    }
  }
  const std::vector<SwitchIndex> upwards = order_upwards(graph, tiers);
  std::vector<bool> trunk(graph.size());
  for (const SwitchIndex at : upwards | std::views::reverse) {
    bool climbs = false;
    bool is_root = 2 * covered[at] > hosts;
    for (const auto& link : graph.links(at)) {
      climbs |= tiers[link.to] > tiers[at] && trunk[link.to];
      is_root &= tiers[link.to] >= tiers[at] || 10 * covered[link.to] < 9 * covered[at];
    }
    trunk[at] = climbs || is_root;
  }
  return trunk;
}

/// The share of the pairs of hosts on one island that have a way which only climbs, then descends.
double share_with_common_ancestor(const SwitchGraph& graph, const Tiers& tiers) {
  const std::vector<SwitchIndex> upwards = order_upwards(graph, tiers);
  std::vector<SwitchSet> reach = find_descendants(graph, tiers);
  const std::vector<SwitchIndex> islands = find_islands(graph);
  std::vector<std::uint64_t> hosts;
  for (const SwitchIndex at : graph.switches()) hosts.push_back(graph.host_count(at));
  std::uint64_t pairs = 0;
  std::uint64_t joined = 0;
  for (const SwitchIndex at : upwards | std::views::reverse) {
    for (const auto& link : graph.links(at)) {
      if (tiers[link.to] > tiers[at]) reach[at] |= reach[link.to];
    }
    for (SwitchIndex other = 0; hosts[at] > 0 && other < graph.size(); ++other) {
      if (islands[other] == islands[at]) pairs += hosts[at] * hosts[other];
      if (reach[at][other]) joined += hosts[at] * hosts[other];
    }
  }
  return pairs == 0 ? 1 : static_cast<double>(joined) / pairs;
}

}  // namespace

Tiers tiers_above(const SwitchGraph& graph, std::span<const SwitchIndex> leaves) {
  Tiers tiers = hops_from(graph, leaves);
  std::ranges::replace(tiers, no_way, Hops{0});
  return tiers;
}

Tiers tiers_below(const SwitchGraph& graph, std::span<const SwitchIndex> roots) {
  const Hops top = top_of(tiers_above(graph, roots));
  Tiers tiers = hops_from(graph, roots);
  for (Hops& tier : tiers) tier = tier == no_way ? 0 : top - tier;
  return tiers;
}

std::vector<SwitchIndex> guess_leaves(const SwitchGraph& graph) {
  std::vector<SwitchIndex> fullest = all_switches(graph);
  std::ranges::stable_sort(fullest, std::greater{},
                           [&](SwitchIndex at) { return graph.host_count(at); });
  const std::uint32_t typical = typical_host_count(graph, fullest);

  std::vector<SwitchIndex> leaves;
  std::vector<bool> is_leaf(graph.size());
  std::vector<bool> is_spine(graph.size());
  for (const SwitchIndex at : fullest) {
    const std::uint32_t hosts = graph.host_count(at);
    if (is_spine[at] || hosts == 0) continue;
    if (2 * hosts <= typical && !has_twin(graph, at, is_leaf)) continue;
    leaves.push_back(at);
    is_leaf[at] = true;
    for (const auto& link : graph.links(at)) is_spine[link.to] = true;
  }
  return leaves;
}

Tiers hang_side_branches(const SwitchGraph& graph, const Tiers& tiers) {
  std::vector<bool> placed = find_trunk(graph, tiers);
  std::vector<int> levels(tiers.begin(), tiers.end());
  std::vector<SwitchIndex> queue;
  std::ranges::copy_if(graph.switches(), std::back_inserter(queue),
                       [&](SwitchIndex at) { return placed[at]; });
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const auto& link : graph.links(queue[next])) {
      if (placed[link.to]) continue;
      placed[link.to] = true;
      queue.push_back(link.to);
      // A spine that has lost its uplinks still joins the leaves below it.
      const std::vector<SwitchIndex> around = neighbours_of(graph, link.to);
      const bool is_spine = tiers[link.to] == 1 && graph.host_count(link.to) == 0 &&
                            std::ranges::count(around, 0, [&](auto at) { return tiers[at]; }) > 1;
      if (!is_spine) levels[link.to] = levels[link.from] - 1;
    }
  }
  const int lowest = levels.empty() ? 0 : std::ranges::min(levels);
  Tiers result;
  for (const int level : levels) result.push_back(level - lowest);
  return result;
}

std::optional<std::string> why_no_tree(const SwitchGraph& graph, const Tiers& tiers) {
  if (top_of(tiers) > highest_tier) {
    return fmt::format("it would have {} tiers", top_of(tiers) + 1);
  }
  const std::size_t sideways = count_sideways(graph, tiers);
  if (4 * sideways > graph.links().size()) {
    return fmt::format("{} of its {} between switches would join two of one tier", sideways / 2,
                       counted(graph.links().size() / 2, "cable"));
  }
  constexpr double least_share = 0.8;
  if (const double share = share_with_common_ancestor(graph, tiers); share < least_share) {
    return fmt::format("only {:.0f}% of its pairs of hosts would have a switch above both",
                       100 * share);
  }
  return std::nullopt;
}

bool is_clean_tree(const SwitchGraph& graph, const Tiers& tiers) {
  return 20 * count_sideways(graph, tiers) <= graph.links().size() &&
         share_with_common_ancestor(graph, tiers) >= 0.95;
}

std::string describe_tiers(const Tiers& tiers) {
  std::vector<std::size_t> sizes(top_of(tiers) + 1);
  for (const Hops tier : tiers) ++sizes[tier];
  if (sizes.size() == 1) return counted(tiers.size(), "switch", "switches");
  return fmt::format("{} tiers of {} and {} switches", sizes.size(),
                     fmt::join(sizes.begin(), sizes.end() - 1, ", "), sizes.back());
}

std::vector<SwitchIndex> order_by_pod(const SwitchGraph& graph, const Tiers& tiers) {
  std::vector<SwitchIndex> order = all_switches(graph);
  for (Hops tier = 1; tier <= std::min(top_of(tiers), highest_tier); ++tier) {
    const std::vector<SwitchIndex> pods = find_parts(graph, tiers, 0, tier);
    std::ranges::stable_sort(order, {}, [&](SwitchIndex at) { return pods[at]; });
  }
  std::ranges::stable_sort(order, {}, [&](SwitchIndex at) { return tiers[at]; });
  return order;
}

std::vector<SwitchIndex> find_planes(const SwitchGraph& graph, const Tiers& tiers) {
  std::vector<SwitchIndex> planes = all_switches(graph);
  for (Hops tier = 1; tier < std::min(top_of(tiers), highest_tier); ++tier) {
    const std::vector<SwitchIndex> parts = find_parts(graph, tiers, tier, no_way);
    for (const SwitchIndex at : graph.switches()) {
      if (tiers[at] == tier) planes[at] = parts[at];
    }
  }
  return planes;
}

}  // namespace weft
