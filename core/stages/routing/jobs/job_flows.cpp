#include "core/stages/routing/jobs/job_flows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/fabric/topology/aggregation_node.hpp"
#include "core/fabric/topology/link_speed.hpp"
#include "core/stages/routing/quality.hpp"

namespace weft {
namespace {

/// A job's port. Its endpoint is null while it is away.
struct RatedPort {
  const SwitchGraph::Endpoint* endpoint = nullptr;
  double megabits = 0;
};

std::vector<RatedPort> rated_ports(const SwitchGraph& graph, std::span<const Guid> guids) {
  std::vector<RatedPort> ports;
  for (const Guid guid : guids) {
    RatedPort& port = ports.emplace_back(RatedPort{find_endpoint(graph, guid)});
    if (port.endpoint != nullptr)
      port.megabits = active_speed(graph.topology(), port.endpoint->end_port).megabits();
  }
  return ports;
}

/// The most flows that one port of a rail sends or receives.
std::uint32_t most_flows_of_a_port(JobPattern pattern, const RailTraffic& rail) {
  if (rail.ports.size() < 2) return 1;
  if (pattern == JobPattern::all_to_all) return rail.ports.size() - 1;
  std::vector<std::uint32_t> counts(2 * rail.ports.size(), 0);
  for (const auto& [from, to] : rail.pairs) {
    ++counts[2 * from];
    ++counts[2 * to + 1];
  }
  return std::max(1U, std::ranges::max(counts));
}

/// Calls `add(from, to, megabits)` once for each switch and each port that its hosts send to.
template <class Add>
void add_pairs(std::span<const RatedPort> ports, std::span<const JobPair> pairs, Add add) {
  std::map<std::pair<std::uint32_t, SwitchIndex>, double> sums;
  for (const auto& [from, to] : pairs) {
    if (ports[from].endpoint != nullptr && ports[to].endpoint != nullptr)
      sums[{to, ports[from].endpoint->home}] += std::min(ports[from].megabits, ports[to].megabits);
  }
  for (const auto& [key, sum] : sums) add(key.second, *ports[key.first].endpoint, sum);
}

/// It goes by LID, so that one route after another finds its entries in the cache.
template <class Add>
void add_all_pairs(std::span<const RatedPort> ports, Add add) {
  std::map<SwitchIndex, std::vector<double>> senders;
  std::map<Lid, RatedPort> receivers;
  for (const RatedPort& port : ports) {
    if (port.endpoint == nullptr) continue;
    senders[port.endpoint->home].push_back(port.megabits);
    receivers.emplace(port.endpoint->lids.base, port);
  }
  for (const auto& [lid, to] : receivers) {
    for (const auto& [from, rates] : senders) {
      double sum = 0;
      for (const double rate : rates) sum += std::min(rate, to.megabits);
      add(from, *to.endpoint, sum);
    }
  }
}

/// The most paths from a switch to a port that a job can need. Every port counts, as it is stored.
std::size_t count_job_paths(const ComputeJob& job, const SwitchGraph& graph) {
  std::size_t count = 0;
  for (const RailTraffic& rail : traffic_by_rail(job)) {
    std::set<SwitchIndex> homes;
    if (job.pattern == JobPattern::all_to_all) {
      for (const Guid port : rail.ports) {
        if (const auto* endpoint = find_endpoint(graph, port)) homes.insert(endpoint->home);
      }
    }
    count += std::max({rail.ports.size(), rail.pairs.size(), rail.ports.size() * homes.size()});
  }
  return count;
}

}  // namespace

const SwitchGraph::Endpoint* find_endpoint(const SwitchGraph& graph, Guid port) {
  const PortIndex end_port = graph.topology().find_end_port(port);
  const SwitchIndex home = end_port == no_port ? no_switch : graph.home_of(end_port);
  if (home == no_switch) return nullptr;
  const auto own = graph.endpoints(home);
  const auto found = std::ranges::find(own, end_port, &SwitchGraph::Endpoint::end_port);
  return found == own.end() ? nullptr : &*found;
}

JobTraffic::JobTraffic(const ComputeJobs& jobs, const Routes& routes)
    : loads(routes.graph->links().size()),
      is_permutation(jobs.size(), true),
      is_busy(routes.graph->endpoints().size()) {
  std::vector<std::uint32_t> links;
  for (std::uint32_t job = 0; job < jobs.size(); ++job) {
    for (const RailTraffic& rail : traffic_by_rail(jobs[job])) {
      const std::uint32_t most = most_flows_of_a_port(jobs[job].pattern, rail);
      if (most > 1) is_permutation[job] = false;
      const auto add = [&](SwitchIndex from, const SwitchGraph::Endpoint& to, double megabits) {
        links.clear();
        if (from == to.home || !follow_route(routes, from, to, links)) return;
        flows.push_back({from, job, &to, megabits / most, LinkPath(links.begin(), links.end())});
        for (const std::uint32_t link : links) loads[link] += megabits / most;
      };
      const std::vector<RatedPort> ports = rated_ports(*routes.graph, rail.ports);
      for (const RatedPort& port : ports) {
        if (port.endpoint != nullptr)
          is_busy[port.endpoint - routes.graph->endpoints().data()] = true;
      }
      jobs[job].pattern == JobPattern::all_to_all ? add_all_pairs(ports, add)
                                                  : add_pairs(ports, rail.pairs, add);
    }
  }
}

std::vector<float> estimate_other_flows(const JobTraffic& traffic, const Routes& routes) {
  constexpr std::size_t most_routes = 300'000;
  const SwitchGraph& graph = *routes.graph;
  std::vector<const SwitchGraph::Endpoint*> hosts;
  for (const auto& endpoint : graph.endpoints()) {
    if (!traffic.is_busy[&endpoint - graph.endpoints().data()] &&
        is_host_port(graph.topology(), endpoint.end_port))
      hosts.push_back(&endpoint);
  }
  // A stride that is prime keeps the sample out of step with the numbering of a tree.
  constexpr std::array<std::size_t, 9> strides{1, 7, 23, 53, 101, 211, 467, 1009, 8191};
  const std::size_t stride =
      *std::ranges::lower_bound(strides, hosts.size() * hosts.size() / most_routes);
  std::vector<float> flows(graph.links().size());
  std::vector<std::uint32_t> links;
  for (std::size_t from = 0; from < hosts.size(); ++from) {
    for (std::size_t to = from * 5 % stride; to < hosts.size(); to += stride) {
      links.clear();
      follow_route(routes, hosts[from]->home, *hosts[to], links);
      for (const std::uint32_t link : links) flows[link] += float(stride) / hosts.size();
    }
  }
  return flows;
}

std::string why_no_room(const ComputeJob& job, const ComputeJobs& running,
                        const SwitchGraph& graph) {
  // All-to-all stores only the few paths that have moved, so it can have more.
  const bool is_all_to_all = job.pattern == JobPattern::all_to_all;
  const std::size_t most = is_all_to_all ? 2'200'000 : 250'000;
  std::size_t count = count_job_paths(job, graph);
  for (const ComputeJob& other : running) {
    if ((other.pattern == JobPattern::all_to_all) == is_all_to_all)
      count += count_job_paths(other, graph);
  }
  if (count <= most) return {};
  return fmt::format("with this job, {} would have {} paths together, and they can have {}",
                     is_all_to_all ? "all-to-all jobs" : "rings, trees and pairs", count, most);
}

std::vector<double> JobTraffic::speeds(const SwitchGraph& graph) const {
  std::vector<double> speeds(is_permutation.size(), 1);
  for (const JobFlow& flow : flows) {
    for (const std::uint32_t link : flow.path) {
      if (loads[link] > full_load * graph.megabits(link))
        speeds[flow.job] = std::min(speeds[flow.job], graph.megabits(link) / loads[link]);
    }
  }
  return speeds;
}

}  // namespace weft
