#include "core/inspect/jobs/placement.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/fabric/topology/link_speed.hpp"
#include "core/stages/routing/distances.hpp"

namespace weft {
namespace {

/// The candidates whose first rail is on one switch.
struct Neighbourhood {
  SwitchIndex home;
  std::vector<std::size_t> servers;
  /// By neighbourhood: the links to it.
  std::vector<Hops> hops;
};

/// Servers that are taken from neighbourhoods, in the order of a ring.
struct Selection {
  /// The links that the ring crosses, and the servers that are left beside it. Less is better.
  std::pair<std::size_t, std::size_t> cost;
  std::vector<std::size_t> servers;
};

/// The Mb/s that a server's ports could send to other switches.
double reach_of(const SwitchGraph& graph, const ComputeJob::Server& server,
                std::span<const double> loads) {
  double sum = 0;
  for (const Guid port : server) {
    const auto* endpoint = find_endpoint(graph, port);
    if (endpoint == nullptr) continue;
    double room = 0;
    for (const auto& link : graph.links(endpoint->home)) {
      const std::uint32_t index = graph.index_of(link);
      room = std::max(room, graph.megabits(index) - loads[index]);
    }
    const double own = active_speed(graph.topology(), endpoint->end_port).megabits();
    sum += graph.links(endpoint->home).empty() ? own : std::min(own, room);
  }
  return sum;
}

/// Those that reach as far as most do, and as many of the next best as are needed.
std::vector<std::size_t> fit_servers(const SwitchGraph& graph,
                                     std::span<const ComputeJob::Server> candidates,
                                     std::span<const double> loads, std::size_t count) {
  std::vector<double> reaches;
  for (const ComputeJob::Server& server : candidates)
    reaches.push_back(reach_of(graph, server, loads));
  std::vector<std::size_t> order(candidates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t at) { return reaches[at]; });
  const double least = reaches[order[std::max(count - 1, (order.size() - 1) / 2)]];
  std::erase_if(order, [&](std::size_t at) { return reaches[at] < least; });
  std::ranges::sort(order);
  return order;
}

std::vector<Neighbourhood> neighbourhoods_of(const SwitchGraph& graph,
                                             std::span<const ComputeJob::Server> candidates,
                                             std::span<const std::size_t> chosen) {
  std::map<SwitchIndex, std::size_t> places;
  std::vector<Neighbourhood> all;
  for (const std::size_t at : chosen) {
    const auto first = std::ranges::find_if(
        candidates[at], [&](Guid port) { return find_endpoint(graph, port) != nullptr; });
    const SwitchIndex home =
        first == candidates[at].end() ? no_switch : find_endpoint(graph, *first)->home;
    const auto [place, is_new] = places.emplace(home, all.size());
    if (is_new) all.push_back({home});
    all[place->second].servers.push_back(at);
  }
  for (Neighbourhood& from : all) {
    from.hops.assign(all.size(), no_way);
    if (from.home == no_switch) continue;
    const std::vector<Hops> hops = hops_from(graph, std::span(&from.home, 1));
    for (std::size_t to = 0; to < all.size(); ++to) {
      if (all[to].home != no_switch) from.hops[to] = hops[all[to].home];
    }
  }
  return all;
}

/// Goes from each neighbourhood to the nearest that is left. Of those, it takes the smallest that
/// has enough servers, or else the largest.
Selection select_from(std::span<const Neighbourhood> all, std::size_t first, std::size_t count) {
  Selection selection;
  std::vector<std::size_t> left(all.size());
  std::iota(left.begin(), left.end(), 0);
  for (std::size_t at = first;;) {
    std::erase(left, at);
    const std::size_t taken = std::min(count, all[at].servers.size());
    std::copy_n(all[at].servers.begin(), taken, std::back_inserter(selection.servers));
    count -= taken;
    if (count == 0) {
      selection.cost.first += all[at].hops[first];
      selection.cost.second = all[at].servers.size() - taken;
      return selection;
    }
    const std::size_t next = std::ranges::min(left, {}, [&](std::size_t to) {
      const std::size_t size = all[to].servers.size();
      return std::tuple{all[at].hops[to], size < count, size < count ? count - size : size};
    });
    selection.cost.first += all[at].hops[next];
    at = next;
  }
}

}  // namespace

std::vector<std::size_t> place_job(const SwitchGraph& graph,
                                   std::span<const ComputeJob::Server> candidates,
                                   std::span<const double> loads, std::size_t count) {
  constexpr std::size_t most_steps = 30'000'000;
  const std::vector<Neighbourhood> all =
      neighbourhoods_of(graph, candidates, fit_servers(graph, candidates, loads, count));
  // A job that takes much of a large fabric is much the same wherever it begins.
  const std::size_t visited = std::min(all.size(), count * all.size() / candidates.size() + 1);
  const std::size_t stride = all.size() * all.size() * visited / most_steps + 1;
  Selection best = select_from(all, 0, count);
  for (std::size_t first = stride; first < all.size(); first += stride) {
    if (Selection other = select_from(all, first, count); other.cost < best.cost)
      best = std::move(other);
  }
  return best.servers;
}

}  // namespace weft
