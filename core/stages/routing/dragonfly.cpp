#include "core/stages/routing/dragonfly.hpp"

#include <boost/pending/disjoint_sets.hpp>
#include <set>

#include "core/stages/routing/distances.hpp"

namespace weft {
namespace {

/// By link: how many switches both of its ends are cabled to.
std::vector<std::size_t> count_triangles(const SwitchGraph& graph) {
  std::vector<std::vector<SwitchIndex>> around;
  for (const SwitchIndex at : graph.switches()) around.push_back(neighbours_of(graph, at));
  std::vector<std::size_t> triangles;
  std::vector<SwitchIndex> shared;
  for (const auto& link : graph.links()) {
    shared.clear();
    std::ranges::set_intersection(around[link.from], around[link.to], std::back_inserter(shared));
    triangles.push_back(shared.size());
  }
  return triangles;
}

}  // namespace

std::size_t count_dragonfly_groups(const SwitchGraph& graph) {
  if (graph.links().empty()) return 0;
  // A link within a group has the rest of the group in its triangles, and any other link few.
  const std::vector<std::size_t> triangles = count_triangles(graph);
  const std::size_t most = std::ranges::max(triangles);
  boost::disjoint_sets_with_storage<> groups(graph.size());
  for (const auto& link : graph.links()) {
    if (2 * triangles[graph.index_of(link)] > most) groups.union_set(link.from, link.to);
  }
  std::set<std::size_t> found;
  std::set<std::pair<std::size_t, std::size_t>> joined;
  for (const auto& link : graph.links()) {
    const std::size_t from = groups.find_set(link.from);
    const std::size_t to = groups.find_set(link.to);
    found.insert(from);
    if (from != to) joined.emplace(from, to);
  }
  const std::size_t count = found.size();
  const bool has_groups = count >= 3 && 3 * count <= graph.size();
  return has_groups && 4 * joined.size() >= 3 * count * (count - 1) ? count : 0;
}

}  // namespace weft
