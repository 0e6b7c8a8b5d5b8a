#include "core/stages/routing/quality.hpp"

#include <mutex>
#include <numeric>
#include <random>

#include "core/fabric/topology/aggregation_node.hpp"
#include "core/fabric/topology/link_speed.hpp"
#include "core/stages/routing/parallel.hpp"
#include "core/stages/routing/route_tree.hpp"

namespace weft {
namespace {

using Hosts = std::vector<const SwitchGraph::Endpoint*>;

Hosts list_hosts(const SwitchGraph& graph) {
  Hosts hosts;
  for (const auto& endpoint : graph.endpoints()) {
    if (is_host_port(graph.topology(), endpoint.end_port)) hosts.push_back(&endpoint);
  }
  return hosts;
}

/// A host with the rate of its link.
using RatedHost = std::pair<const SwitchGraph::Endpoint*, double>;

double bandwidth_of_pairing(const Routes& routes, std::vector<RatedHost> hosts,
                            std::uint64_t seed) {
  // Unlike std::shuffle, this gives the same order with every standard library.
  std::mt19937_64 random(seed);
  for (std::size_t left = hosts.size(); left > 1; --left) {
    std::swap(hosts[left - 1], hosts[random() % left]);
  }
  const std::size_t flow_count = hosts.size() / 2;
  std::vector<std::uint32_t> links;
  // By flow: where its links end, and the rate that its hosts allow.
  std::vector<std::pair<std::size_t, double>> flows;
  for (std::size_t flow = 0; flow < flow_count; ++flow) {
    const auto& [from, from_rate] = hosts[2 * flow];
    const auto& [to, to_rate] = hosts[2 * flow + 1];
    if (follow_route(routes, from->home, *to, links))
      flows.emplace_back(links.size(), std::min(from_rate, to_rate));
  }
  std::vector<std::uint32_t> sharing(routes.graph->links().size());
  for (const auto link : links) ++sharing[link];
  double sum = 0;
  std::size_t next = 0;
  for (const auto& [end, most] : flows) {
    double rate = most;
    for (; next < end; ++next)
      rate = std::min(rate, double(routes.graph->megabits(links[next])) / sharing[links[next]]);
    sum += rate / most;
  }
  return sum / flow_count;
}

/// The routes to some of the hosts, counted by link and by length.
struct Tally {
  std::vector<std::uint64_t> by_link;
  std::vector<std::uint64_t> by_hops;

  explicit Tally(const SwitchGraph& graph) : by_link(graph.links().size()), by_hops(graph.size()) {}

  /// `sources` are the hosts on each switch.
  void add(const SwitchGraph& graph, std::span<const std::uint32_t> sources, const RouteTree& tree,
           SwitchIndex home) {
    std::vector<std::uint32_t> passing(graph.size());
    for (const SwitchIndex at : tree.nearest_first() | std::views::reverse) {
      if (tree.hops(at) == no_way) continue;
      by_hops[tree.hops(at)] += sources[at] - (at == home ? 1 : 0);
      if (at == home) continue;
      passing[at] += sources[at];
      by_link[graph.index_of(*tree.exit(at))] += passing[at];
      passing[tree.exit(at)->to] += passing[at];
    }
  }

  void add(const Tally& other) {
    std::ranges::transform(by_link, other.by_link, by_link.begin(), std::plus{});
    std::ranges::transform(by_hops, other.by_hops, by_hops.begin(), std::plus{});
  }
};

}  // namespace

bool follow_route(const Routes& routes, SwitchIndex at, const SwitchGraph::Endpoint& to,
                  std::vector<std::uint32_t>& links) {
  const SwitchGraph& graph = *routes.graph;
  const std::size_t before = links.size();
  while (links.size() - before < graph.size()) {
    const PortNumber port = routes.tables.port(at, to.lids.base);
    if (at == to.home && port == to.port) return true;
    const auto* link = graph.link_at(at, port);
    if (link == nullptr) break;
    links.push_back(graph.index_of(*link));
    at = link->to;
  }
  links.resize(before);
  return false;
}

double RouteQuality::mean_hops() const {
  double routes = 0;
  double links = 0;
  for (std::size_t hops = 0; hops < routes_by_hops.size(); ++hops) {
    routes += routes_by_hops[hops];
    links += hops * routes_by_hops[hops];
  }
  return routes == 0 ? 0 : links / routes;
}

double effective_bisection_bandwidth(const Routes& routes, unsigned pairings) {
  std::vector<RatedHost> hosts;
  for (const auto* host : list_hosts(*routes.graph))
    hosts.emplace_back(host, active_speed(routes.graph->topology(), host->end_port).megabits());
  if (hosts.size() < 2 || pairings == 0) return 1;
  std::vector<double> results(pairings);
  for_each_run(pairings, 4, [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) results[i] = bandwidth_of_pairing(routes, hosts, i);
  });
  return std::accumulate(results.begin(), results.end(), 0.0) / pairings;
}

RouteQuality measure_quality(const Routes& routes, unsigned pairings) {
  const SwitchGraph& graph = *routes.graph;
  Hosts hosts = list_hosts(graph);
  std::ranges::sort(hosts, {}, [](const auto* host) { return host->lids.base; });
  std::vector<std::uint32_t> sources(graph.size());
  for (const auto* host : hosts) ++sources[host->home];
  Tally total(graph);
  std::mutex mutex;
  for_each_run(hosts.size(), 256, [&](std::size_t first, std::size_t end) {
    RouteTree tree(graph, routes.tables);
    Tally part(graph);
    for (const auto* host : std::span(hosts).subspan(first, end - first)) {
      tree.trace(*host, host->lids.base);
      part.add(graph, sources, tree, host->home);
    }
    const std::scoped_lock lock(mutex);
    total.add(part);
  });

  RouteQuality quality{.bandwidth = effective_bisection_bandwidth(routes, pairings),
                       .routes_by_hops = std::move(total.by_hops)};
  while (!quality.routes_by_hops.empty() && quality.routes_by_hops.back() == 0) {
    quality.routes_by_hops.pop_back();
  }
  for (const auto& link : graph.links()) {
    if (total.by_link[graph.index_of(link)] <= quality.worst_link_load) continue;
    quality.worst_link_load = total.by_link[graph.index_of(link)];
    quality.worst_link = graph.node(link.from).port(link.port);
  }
  quality.routes_by_link = std::move(total.by_link);
  return quality;
}

}  // namespace weft
