#include "core/stages/routing/distances.hpp"

#include "core/stages/routing/parallel.hpp"

namespace weft {
namespace {

/// Searches breadth first through the switches that `hops` gives as `no_way`, and returns them.
std::vector<SwitchIndex> flood(const SwitchGraph& graph, std::span<const SwitchIndex> starts,
                               std::span<Hops> hops) {
  std::vector<SwitchIndex> queue(starts.begin(), starts.end());
  for (const SwitchIndex start : starts) hops[start] = 0;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const auto& link : graph.links(queue[next])) {
      if (hops[link.to] != no_way) continue;
      hops[link.to] = hops[link.from] + 1;
      queue.push_back(link.to);
    }
  }
  return queue;
}

}  // namespace

std::vector<SwitchIndex> neighbours_of(const SwitchGraph& graph, SwitchIndex at) {
  std::vector<SwitchIndex> found;
  for (const auto& link : graph.links(at)) found.push_back(link.to);
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::vector<Hops> hops_from(const SwitchGraph& graph, std::span<const SwitchIndex> starts) {
  std::vector<Hops> hops(graph.size(), no_way);
  flood(graph, starts, hops);
  return hops;
}

std::vector<SwitchIndex> find_islands(const SwitchGraph& graph) {
  std::vector<Hops> hops(graph.size(), no_way);
  std::vector<SwitchIndex> islands(graph.size());
  for (const SwitchIndex lowest : graph.switches()) {
    if (hops[lowest] != no_way) continue;
    for (const SwitchIndex at : flood(graph, {&lowest, 1}, hops)) islands[at] = lowest;
  }
  return islands;
}

SwitchDistances::SwitchDistances(const SwitchGraph& graph)
    : size_(graph.size()), hops_(size_ * size_, no_way) {
  for_each_run(size_, 16, [&](std::size_t first, std::size_t end) {
    for (SwitchIndex at = first; at < end; ++at) {
      flood(graph, {&at, 1}, {&hops_[at * size_], size_});
    }
  });
}

}  // namespace weft
