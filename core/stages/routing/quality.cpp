#include "core/stages/routing/quality.hpp"

#include <bit>
#include <mutex>
#include <numeric>
#include <random>
#include <set>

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

/// One host's traffic to another.
struct PairedFlow {
  const SwitchGraph::Endpoint* to;
  /// The switch that it has come to.
  SwitchIndex at;
  /// The rate that its hosts allow, and that which its links leave it.
  double most;
  double rate = 0;
  bool arrives = false;
};

/// Returns each flow's number with each link that it takes. All go on by one hop at a time: in a
/// large fabric each entry misses the cache, and this way the misses overlap.
std::vector<std::pair<std::uint32_t, std::uint32_t>> follow_flows(const Routes& routes,
                                                                  std::span<PairedFlow> flows) {
  const SwitchGraph& graph = *routes.graph;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> taken;
  std::vector<std::uint32_t> moving(flows.size());
  std::iota(moving.begin(), moving.end(), 0);
  std::vector<const PortNumber*> entries(flows.size());
  for (std::size_t hops = 0; hops < graph.size() && !moving.empty(); ++hops) {
    for (const std::uint32_t number : moving) {
      entries[number] = &routes.tables.of(flows[number].at).entry(raw(flows[number].to->lids.base));
      __builtin_prefetch(entries[number]);
    }
    std::erase_if(moving, [&](std::uint32_t number) {
      PairedFlow& flow = flows[number];
      const auto* link = graph.link_at(flow.at, *entries[number]);
      flow.arrives = flow.at == flow.to->home && *entries[number] == flow.to->port;
      if (link == nullptr) return true;
      taken.emplace_back(number, graph.index_of(*link));
      flow.at = link->to;
      return false;
    });
  }
  std::erase_if(taken, [&](const auto& each) { return !flows[each.first].arrives; });
  return taken;
}

double bandwidth_of_pairing(const Routes& routes, std::vector<RatedHost> hosts,
                            std::uint64_t seed) {
  // Unlike std::shuffle, this gives the same order with every standard library.
  std::mt19937_64 random(seed);
  for (std::size_t left = hosts.size(); left > 1; --left) {
    std::swap(hosts[left - 1], hosts[random() % left]);
  }
  std::vector<PairedFlow> flows;
  flows.reserve(hosts.size() / 2);
  for (std::size_t first = 0; first + 1 < hosts.size(); first += 2) {
    const double most = std::min(hosts[first].second, hosts[first + 1].second);
    flows.push_back({hosts[first + 1].first, hosts[first].first->home, most, most});
  }
  const auto taken = follow_flows(routes, flows);
  std::vector<std::uint32_t> sharing(routes.graph->links().size());
  for (const auto& [number, link] : taken) ++sharing[link];
  for (const auto& [number, link] : taken) {
    double& rate = flows[number].rate;
    rate = std::min(rate, double(routes.graph->megabits(link)) / sharing[link]);
  }
  double sum = 0;
  for (const PairedFlow& flow : flows) sum += flow.arrives ? flow.rate / flow.most : 0;
  return sum / flows.size();
}

using HostGroup = std::span<const SwitchGraph::Endpoint* const>;

constexpr std::size_t group_size = 64;

/// The routes to a group of hosts that have come to one switch.
struct Arrivals {
  /// Bit n is set if entry n of `routes` counts.
  std::uint64_t hosts = 0;
  std::array<std::uint32_t, group_size> routes{};

  void add(unsigned host, std::uint32_t count) {
    routes[host] = routes[host] * (hosts >> host & 1) + count;
    hosts |= std::uint64_t{1} << host;
  }
};

/// The routes to some of the hosts, counted by link and by length.
struct Tally {
  std::vector<std::uint64_t> by_link;
  std::vector<std::uint64_t> by_hops;
  /// By switch, for `pour`: at this hop and the next.
  std::vector<Arrivals> come;
  std::vector<Arrivals> coming;

  explicit Tally(const SwitchGraph& graph)
      : by_link(graph.links().size()),
        by_hops(graph.size()),
        come(graph.size()),
        coming(graph.size()) {}

  /// `sources` are the hosts on each switch. Routes that do not arrive are not counted.
  void add(const Routes& routes, std::span<const std::uint32_t> sources, HostGroup hosts) {
    for (const auto* host : pour(routes, sources, hosts, 1)) {
      pour(routes, sources, {&host, 1}, -1);
      RouteTree tree(*routes.graph, routes.tables);
      tree.trace(*host, host->lids.base);
      std::vector<std::uint32_t> arriving(sources.size());
      for (const SwitchIndex at : routes.graph->switches())
        arriving[at] = tree.hops(at) == no_way ? 0 : sources[at];
      pour(routes, arriving, {&host, 1}, 1);
    }
  }

  /// Moves all routes on by one hop at a time, so that those which meet go on as one, and reads
  /// neighbouring entries together. Returns the hosts that some of them do not reach.
  std::set<const SwitchGraph::Endpoint*> pour(const Routes& routes,
                                              std::span<const std::uint32_t> sources,
                                              HostGroup hosts, std::int64_t sign) {
    const SwitchGraph& graph = *routes.graph;
    std::set<const SwitchGraph::Endpoint*> missed;
    std::array<std::uint16_t, group_size> lids{};
    std::ranges::transform(hosts, lids.begin(), [](auto* host) { return raw(host->lids.base); });
    for (const SwitchIndex at : graph.switches()) {
      if (sources[at] == 0) continue;
      come[at].hosts = ~std::uint64_t{0} >> (group_size - hosts.size());
      come[at].routes.fill(sources[at]);
    }
    const auto has_any = [](const Arrivals& each) { return each.hosts != 0; };
    for (std::size_t hops = 0; std::ranges::any_of(come, has_any); ++hops, come.swap(coming)) {
      for (const SwitchIndex at : graph.switches()) {
        const Lft& table = routes.tables.of(at);
        for (auto left = std::exchange(come[at].hosts, 0); left != 0; left &= left - 1) {
          const unsigned index = std::countr_zero(left);
          const std::uint32_t count = come[at].routes[index];
          const PortNumber port = table.entry(lids[index]);
          const auto* link = graph.link_at(at, port);
          if (link != nullptr && hops + 1 < graph.size()) {
            by_link[graph.index_of(*link)] += sign * count;
            coming[link->to].add(index, count);
          } else if (at == hosts[index]->home && port == hosts[index]->port) {
            by_hops[hops] += sign * (count - (hops == 0 ? 1 : 0));
          } else {
            missed.insert(hosts[index]);
          }
        }
      }
    }
    return missed;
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
  for_each_run(hosts.size(), 2048, [&](std::size_t first, std::size_t end) {
    Tally part(graph);
    for (; first < end; first += group_size)
      part.add(routes, sources, HostGroup(hosts).subspan(first, std::min(group_size, end - first)));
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
