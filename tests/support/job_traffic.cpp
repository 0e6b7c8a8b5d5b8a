#include "tests/support/job_traffic.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/fabric/topology/aggregation_node.hpp"
#include "core/inspect/jobs/job_hosts.hpp"
#include "sim/traffic/patterns.hpp"

namespace weft::testing {
namespace {

PortIndex model_port_of(const Installed& site, Guid port) {
  return site.model_port(site.subnet->topology->find_end_port(port));
}

std::vector<sim::Flow> flows_of_job(const Installed& site, const ComputeJob& job) {
  std::vector<sim::Flow> flows;
  for (const RailTraffic& rail : traffic_by_rail(job)) {
    std::vector<PortIndex> ports(rail.ports.size());
    std::ranges::transform(rail.ports, ports.begin(),
                           [&](Guid port) { return model_port_of(site, port); });
    const auto own = job.pattern == JobPattern::ring ? sim::shifted_flows(ports, 1)
                                                     : sim::flows_between(ports, ports);
    flows.insert(flows.end(), own.begin(), own.end());
  }
  return flows;
}

void install_for(Installed& site, const ComputeJob& job, bool fit) {
  FittedJobs jobs({job});
  site.install(*(fit ? steered(jobs, site.plan) : site.plan).routes);
}

ComputeJob ring_over_half(const Installed& site, unsigned seed) {
  ComputeJob job{.name = "ring", .servers = scattered_servers(*site.subnet, seed)};
  job.servers.resize(job.servers.size() / 2);
  return job;
}

std::vector<PortIndex> hosts_outside(const Installed& site, std::span<const sim::Flow> flows) {
  std::set<PortIndex> busy;
  for (const sim::Flow& flow : flows) busy.insert(flow.source);
  std::vector<PortIndex> hosts = sim::host_ports(site.fabric);
  std::erase_if(hosts, [&](PortIndex port) {
    return busy.contains(port) || site.planned_port(port) == no_port ||
           !is_host_port(*site.subnet->topology, site.planned_port(port));
  });
  return hosts;
}

double slowest_of(std::span<const sim::FlowResult> flows) {
  return std::ranges::min(flows, {}, &sim::FlowResult::gigabits).gigabits;
}

double mean_of(std::span<const sim::FlowResult> flows) {
  double sum = 0;
  for (const sim::FlowResult& flow : flows) sum += flow.gigabits;
  return sum / flows.size();
}

/// The share of a host's rate that the links of the tightest switch leave each flow that crosses
/// it.
double cut_share(const Installed& site, std::span<const sim::Flow> flows) {
  const SwitchGraph& graph = *site.plan.routes->graph;
  std::vector<double> leaving(graph.size());
  for (const sim::Flow& flow : flows) {
    const PortIndex source = site.planned_port(flow.source);
    if (graph.home_of(source) != graph.home_of(site.planned_port(flow.destination)))
      leaving[graph.home_of(source)] += active_speed(graph.topology(), source).megabits();
  }
  double share = 1;
  for (const SwitchIndex at : graph.switches()) {
    double capacity = 0;
    for (const auto& link : graph.links(at)) capacity += graph.megabits(graph.index_of(link));
    if (leaving[at] > capacity) share = std::min(share, capacity / leaving[at]);
  }
  return share;
}

}  // namespace

std::vector<ComputeJob::Server> scattered_servers(const Subnet& subnet, unsigned seed) {
  std::vector<ComputeJob::Server> servers =
      all_job_hosts(subnet, Inventory(subnet.topology)).servers;
  const auto rails_of = [](const ComputeJob::Server& server) {
    return server.size() - std::ranges::count(server, Guid{});
  };
  const std::size_t most = rails_of(std::ranges::max(servers, {}, rails_of));
  std::erase_if(servers,
                [&](const ComputeJob::Server& server) { return 2 * rails_of(server) < most; });
  std::mt19937 random(seed);
  shuffle(servers, random);
  return servers;
}

RoutingPlan steered(FittedJobs& jobs, const RoutingPlan& plain, bool fit) {
  RouteDecision decision{plain};
  jobs.steer(decision, fit);
  return decision.plan;
}

void slow_down(Blueprint& fabric, double share, unsigned seed) {
  std::vector<Blueprint::Port*> ends;
  for (NodeIndex at = 0; at < fabric.nodes.size(); ++at) {
    for (Blueprint::Port& port : fabric.nodes[at].ports) {
      if (port.peer != no_node && port.peer > at &&
          fabric.nodes[at].type == NodeType::switch_node &&
          fabric.nodes[port.peer].type == NodeType::switch_node)
        ends.push_back(&port);
    }
  }
  std::mt19937 random(seed);
  shuffle(ends, random);
  ends.resize(std::lround(share * ends.size()));
  for (Blueprint::Port* end : ends)
    end->lanes = fabric.nodes[end->peer].ports[end->peer_port].lanes = 1;
}

std::map<std::string, double> measure_ring(Installed& site, unsigned seed, bool fit) {
  constexpr unsigned pairings = 8;
  const ComputeJob job = ring_over_half(site, seed);
  install_for(site, job, fit);
  const std::vector<sim::Flow> ring = flows_of_job(site, job);
  double others = 0;
  for (unsigned pairing = 0; pairing < pairings; ++pairing) {
    std::vector<sim::Flow> flows =
        sim::paired_flows(hosts_outside(site, ring), seed * pairings + pairing);
    const std::size_t count = flows.size();
    flows.insert(flows.end(), ring.begin(), ring.end());
    others +=
        mean_of(std::span<const sim::FlowResult>(sim::run_flow_model(site.fabric, flows).flows)
                    .first(count));
  }
  const auto alone = sim::run_flow_model(site.fabric, ring).flows;
  const double line_rate = std::ranges::max(alone, {}, &sim::FlowResult::gigabits).gigabits;
  return {{"ring", slowest_of(alone)},
          {"line_rate", line_rate},
          {"ring_bound", line_rate * cut_share(site, ring)},
          {"others", others / pairings}};
}

std::map<std::string, double> measure_all_to_all(Installed& site, unsigned seed, bool fit) {
  constexpr std::uint64_t most_flows = 200'000;
  ComputeJob job{"all", JobPattern::all_to_all, scattered_servers(*site.subnet, seed)};
  while (count_flows(job) > most_flows) job.servers.pop_back();
  const std::vector<sim::Flow> flows = flows_of_job(site, job);
  const auto measure = [&](const ComputeJob& fitted) {
    install_for(site, fitted, fit);
    return slowest_of(sim::run_flow_model(site.fabric, flows).flows) * (job.servers.size() - 1);
  };
  const double own = measure(job);
  return {{"all_to_all", own},
          {"all_to_all_on_ring", fit ? measure(ring_over_half(site, seed)) : own}};
}

double measure_pairs(const Installed& site, unsigned seed) {
  return mean_of(
      sim::run_flow_model(site.fabric, sim::paired_flows(hosts_outside(site, {}), seed)).flows);
}

}  // namespace weft::testing
