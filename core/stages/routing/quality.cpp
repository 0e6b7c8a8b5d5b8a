#include "core/stages/routing/quality.hpp"

#include <bit>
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

/// All that a pairing needs to know of a host, in few bytes.
struct PairedHost {
  SwitchIndex home;
  std::uint32_t megabits;
  Lid lid;
  PortNumber port;
};

/// One host's traffic to another.
struct PairedFlow {
  PairedHost to;
  /// The switch that it has come to.
  SwitchIndex at;
  /// The rate that its hosts allow.
  std::uint32_t most;
  bool arrives = false;
};

/// Returns each flow's number with each link that it takes. All go on by one hop at a time: in a
/// large fabric each entry misses the cache, and this way the misses overlap.
std::vector<std::pair<std::uint32_t, std::uint32_t>> follow_flows(const Routes& routes,
                                                                  std::span<PairedFlow> flows) {
  constexpr std::size_t links_in_a_tree = 4;
  const SwitchGraph& graph = *routes.graph;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> taken;
  taken.reserve(links_in_a_tree * flows.size());
  std::vector<std::uint32_t> moving(flows.size());
  std::iota(moving.begin(), moving.end(), 0);
  std::vector<const PortNumber*> entries(flows.size());
  for (std::size_t hops = 0; hops < graph.size() && !moving.empty(); ++hops) {
    for (const std::uint32_t number : moving) {
      entries[number] = &routes.tables.of(flows[number].at).entry(raw(flows[number].to.lid));
      __builtin_prefetch(entries[number]);
    }
    std::erase_if(moving, [&](std::uint32_t number) {
      PairedFlow& flow = flows[number];
      const auto* link = graph.link_at(flow.at, *entries[number]);
      flow.arrives = flow.at == flow.to.home && *entries[number] == flow.to.port;
      if (link == nullptr) return true;
      taken.emplace_back(number, graph.index_of(*link));
      flow.at = link->to;
      return false;
    });
  }
  if (!std::ranges::all_of(flows, &PairedFlow::arrives))
    std::erase_if(taken, [&](const auto& each) { return !flows[each.first].arrives; });
  return taken;
}

double bandwidth_of_pairing(const Routes& routes, std::vector<PairedHost> hosts,
                            std::uint64_t seed) {
  // Unlike std::shuffle, this gives the same order with every standard library.
  std::mt19937_64 random(seed);
  for (std::size_t left = hosts.size(); left > 1; --left) {
    std::swap(hosts[left - 1], hosts[random() % left]);
  }
  std::vector<PairedFlow> flows;
  std::vector<double> rates;
  flows.reserve(hosts.size() / 2);
  for (std::size_t first = 0; first + 1 < hosts.size(); first += 2) {
    const std::uint32_t most = std::min(hosts[first].megabits, hosts[first + 1].megabits);
    flows.push_back({hosts[first + 1], hosts[first].home, most});
    rates.push_back(most);
  }
  const auto taken = follow_flows(routes, flows);
  std::vector<std::uint16_t> sharing(routes.graph->links().size());
  for (const auto& [number, link] : taken) ++sharing[link];
  for (const auto& [number, link] : taken)
    rates[number] = std::min(rates[number], double(routes.graph->megabits(link)) / sharing[link]);
  double sum = 0;
  for (std::size_t number = 0; number < flows.size(); ++number)
    sum += flows[number].arrives ? rates[number] / flows[number].most : 0;
  return sum / flows.size();
}

/// The hosts whose base LIDs are in one block of the LFTs.
struct HostBlock {
  std::size_t number = 0;
  /// Bit n is set if entry n is a host's.
  std::uint64_t entries = 0;
  std::array<const SwitchGraph::Endpoint*, sizeof(LftBlock)> hosts{};
};

std::vector<HostBlock> list_host_blocks(const Routes& routes, const Hosts& hosts) {
  std::vector<HostBlock> blocks(routes.tables.block_count());
  for (const auto* host : hosts) {
    if (host->lids.base > routes.tables.top()) continue;
    const std::size_t lid = raw(host->lids.base);
    HostBlock& block = blocks[lid / sizeof(LftBlock)];
    block.number = lid / sizeof(LftBlock);
    block.entries |= std::uint64_t{1} << lid % sizeof(LftBlock);
    block.hosts[lid % sizeof(LftBlock)] = host;
  }
  std::erase_if(blocks, [](const HostBlock& block) { return block.entries == 0; });
  return blocks;
}

/// The routes to the hosts of a block that have come to each switch.
struct Arrivals {
  /// By switch: bit n is set if there are routes to entry n.
  std::vector<std::uint64_t> entries;
  /// By switch and entry. A subnet has fewer hosts than 16 bits can count.
  std::vector<std::array<std::uint16_t, sizeof(LftBlock)>> routes;

  explicit Arrivals(std::size_t switches) : entries(switches), routes(switches) {}
};

/// The routes to some of the hosts, counted by link and by length.
struct Tally {
  std::vector<std::uint64_t> by_link;
  std::vector<std::uint64_t> by_hops;
  /// For `pour`: at this hop and the next.
  Arrivals come;
  Arrivals coming;

  explicit Tally(const SwitchGraph& graph)
      : by_link(graph.links().size()),
        by_hops(graph.size()),
        come(graph.size()),
        coming(graph.size()) {}

  /// `sources` are the hosts on each switch. Routes that do not arrive are not counted.
  void add(const Routes& routes, std::span<const std::uint32_t> sources, HostBlock block) {
    for (auto missed = pour(routes, sources, block, 1); missed != 0; missed &= missed - 1) {
      const auto* host = block.hosts[std::countr_zero(missed)];
      block.entries = missed & -missed;
      pour(routes, sources, block, -1);
      RouteTree tree(*routes.graph, routes.tables);
      tree.trace(*host, host->lids.base);
      std::vector<std::uint32_t> arriving(sources.size());
      for (const SwitchIndex at : routes.graph->switches())
        arriving[at] = tree.hops(at) == no_way ? 0 : sources[at];
      pour(routes, arriving, block, 1);
    }
  }

  /// Moves all routes on by one hop at a time, so that those which meet go on as one. Returns the
  /// entries whose host some of them do not reach.
  std::uint64_t pour(const Routes& routes, std::span<const std::uint32_t> sources,
                     const HostBlock& block, std::int64_t sign) {
    const SwitchGraph& graph = *routes.graph;
    for (const SwitchIndex at : graph.switches()) {
      if (sources[at] == 0) continue;
      come.entries[at] = block.entries;
      come.routes[at].fill(sources[at]);
    }
    std::uint64_t missed = 0;
    const auto is_any = [](std::uint64_t entries) { return entries != 0; };
    for (std::size_t hops = 0; std::ranges::any_of(come.entries, is_any); ++hops) {
      for (const SwitchIndex at : graph.switches()) {
        if (come.entries[at] != 0) missed |= pour_from(at, routes, block, hops, sign);
      }
      std::swap(come, coming);
    }
    return missed;
  }

  std::uint64_t pour_from(SwitchIndex at, const Routes& routes, const HostBlock& block,
                          std::size_t hops, std::int64_t sign) {
    const SwitchGraph& graph = *routes.graph;
    const Lft& table = routes.tables.of(at);
    const Lft::Block ports = table.block(block.number);
    // The next block is poured next, and would miss the cache.
    if (block.number + 1 < table.block_count())
      __builtin_prefetch(&table.block(block.number + 1).back());
    const auto links = graph.links();
    // A route that has passed every switch runs in a circle.
    const auto by_port =
        hops + 1 < graph.size() ? graph.links_by_port(at) : std::span<const std::uint32_t>();
    const auto counts = std::exchange(come.routes[at], {});
    std::uint64_t missed = 0;
    for (auto left = std::exchange(come.entries[at], 0); left != 0; left &= left - 1) {
      const unsigned entry = std::countr_zero(left);
      const PortNumber port = ports[entry];
      if (port < by_port.size() && by_port[port] < links.size()) {
        const SwitchIndex next = links[by_port[port]].to;
        by_link[by_port[port]] += sign * counts[entry];
        coming.routes[next][entry] += counts[entry];
        coming.entries[next] |= left & -left;
      } else if (at == block.hosts[entry]->home && port == block.hosts[entry]->port) {
        by_hops[hops] += sign * (counts[entry] - (hops == 0 ? 1 : 0));
      } else {
        missed |= left & -left;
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
  std::vector<PairedHost> hosts;
  for (const auto* host : list_hosts(*routes.graph)) {
    hosts.push_back({host->home, active_speed(routes.graph->topology(), host->end_port).megabits(),
                     host->lids.base, host->port});
  }
  if (hosts.size() < 2 || pairings == 0) return 1;
  std::vector<double> results(pairings);
  for_each_run(pairings, 4, [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) results[i] = bandwidth_of_pairing(routes, hosts, i);
  });
  return std::accumulate(results.begin(), results.end(), 0.0) / pairings;
}

RouteQuality measure_quality(const Routes& routes, unsigned pairings) {
  const SwitchGraph& graph = *routes.graph;
  const Hosts hosts = list_hosts(graph);
  const std::vector<HostBlock> blocks = list_host_blocks(routes, hosts);
  std::vector<std::uint32_t> sources(graph.size());
  for (const auto* host : hosts) ++sources[host->home];
  Tally total(graph);
  std::mutex mutex;
  for_each_run(blocks.size(), 32, [&](std::size_t first, std::size_t end) {
    Tally part(graph);
    for (; first < end; ++first) part.add(routes, sources, blocks[first]);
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
