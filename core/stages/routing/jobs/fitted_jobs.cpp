#include "core/stages/routing/jobs/fitted_jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>

#include "core/stages/routing/install/kept_sls.hpp"
#include "core/stages/routing/jobs/fitter.hpp"
#include "core/stages/routing/jobs/flow_search.hpp"
#include "core/stages/routing/parallel.hpp"

namespace weft {
namespace {

/// Differs when a link or a host does, and is never 0. It is stored, so it is FNV-1a by words.
std::uint64_t digest_of_fabric(const SwitchGraph& graph) {
  std::uint64_t digest = 0xcbf29ce484222325;
  const auto add = [&](std::uint64_t word) { digest = (digest ^ word) * 0x100000001b3; };
  for (const auto& link : graph.links()) {
    add(std::uint64_t{link.from} << 32 | link.to << 8 | link.port);
    add(is_active(graph, link) ? graph.megabits(graph.index_of(link)) : 0);
  }
  for (const auto& endpoint : graph.endpoints()) add(endpoint.home << 8 | endpoint.port);
  return digest | 1;
}

/// Calls `visit(node, hop)` for the switches of a route, as far as its cables are there.
template <class Visit>
void for_each_hop(const JobRoute& route, const Topology& topology, Visit visit) {
  NodeIndex at = topology.find_node(route.first_switch);
  for (const JobRoute::Hop hop : route.hops) {
    if (at == no_node || hop.port > topology.node(at).info.port_count) return;
    visit(at, hop);
    const PortIndex peer = topology.port(topology.node(at).port(hop.port)).peer;
    at = peer == no_port ? no_node : topology.port(peer).node;
  }
}

/// Lays the routes of jobs over plain routes.
class Overlay {
 public:
  explicit Overlay(const RoutingPlan& plain)
      : plain_(plain),
        graph_(*plain.routes->graph),
        guard_(*plain.routes, *plain.proof),
        routes_(*plain.routes) {}

  /// Drops the job's routes that no longer work. Returns whether the job has changed.
  bool add(ComputeJob& job) {
    has_changed_ = false;
    std::vector<JobRoute> kept;
    for (JobRoute& route : job.routes) {
      if (add(route)) kept.push_back(std::move(route));
    }
    const bool has_lost = kept.size() < job.routes.size();
    job.routes = std::move(kept);
    if (has_lost) job.fitted_to = 0;
    return has_changed_ || has_lost;
  }

  RoutingPlan finish() && {
    RoutingPlan plan = plain_;
    plan.proof = std::make_shared<const Proof>(routes_.graph, plain_.proof->between_hosts(),
                                               plain_.proof->between_all(),
                                               std::move(guard_).take_dependencies());
    plan.routes = std::make_shared<const Routes>(std::move(routes_));
    return plan;
  }

 private:
  static std::uint64_t entry_of(SwitchIndex at, Lid lid) {
    return std::uint64_t{at} << 16 | raw(lid);
  }

  /// Empty unless the route leads to the endpoint, and agrees with the routes that it meets.
  LinkPath path_of(const JobRoute& route, const SwitchGraph::Endpoint& to) const {
    LinkPath path;
    SwitchIndex at = find_switch(graph_, route.first_switch);
    for (const JobRoute::Hop hop : route.hops) {
      const auto* link = at == no_switch || at == to.home ? nullptr : graph_.link_at(at, hop.port);
      if (link == nullptr) return {};
      const auto taken = taken_.find(entry_of(at, to.lids.base));
      const auto leaves_here = [&](std::uint32_t other) {
        return graph_.links()[other].from == at;
      };
      if ((taken != taken_.end() && taken->second != hop.port) ||
          std::any_of(path.begin(), path.end(), leaves_here))
        return {};
      path.push_back(graph_.index_of(*link));
      at = link->to;
    }
    return at == to.home ? path : LinkPath();
  }

  bool add(JobRoute& route) {
    const auto* to = find_endpoint(graph_, route.destination);
    const LinkPath path = to == nullptr ? LinkPath() : path_of(route, *to);
    if (path.empty() || guard_.refusal_of(path, to->lids.base)) return false;
    for (std::size_t at = 0; at < path.size(); ++at) {
      const SwitchGraph::Link& link = graph_.links()[path[at]];
      const PortNumber plain = plain_.routes->tables.port(link.from, to->lids.base);
      has_changed_ |= std::exchange(route.hops[at].plain, plain) != plain;
      taken_[entry_of(link.from, to->lids.base)] = link.port;
      if (link.port != plain) routes_.tables.set(link.from, to->lids.base, link.port);
    }
    return true;
  }

  const RoutingPlan& plain_;
  const SwitchGraph& graph_;
  TurnGuard guard_;
  Routes routes_;
  std::unordered_map<std::uint64_t, PortNumber> taken_;
  bool has_changed_ = false;
};

RoutingPlan with_jobs(const RoutingPlan& plain, ComputeJobs& jobs, bool& has_changed) {
  if (std::ranges::all_of(jobs, [](const ComputeJob& job) { return job.routes.empty(); }))
    return plain;
  Overlay overlay(plain);
  for (ComputeJob& job : jobs) has_changed |= overlay.add(job);
  return std::move(overlay).finish();
}

/// A job holds on to all of its paths, so that a rebalance of the plain routes moves none. But
/// all-to-all has too many, and holds on only to those that are not plain.
void store_route(const JobFlow& flow, const Routes& plain, ComputeJob& job) {
  const SwitchGraph& graph = *plain.graph;
  const auto plain_port = [&](std::uint32_t link) {
    return plain.tables.port(graph.links()[link].from, flow.to->lids.base);
  };
  const auto is_plain = [&](std::uint32_t link) {
    return plain_port(link) == graph.links()[link].port;
  };
  if (job.pattern == JobPattern::all_to_all && std::ranges::all_of(flow.path, is_plain)) return;
  JobRoute& route = job.routes.emplace_back(
      JobRoute{graph.node(flow.from).guid(), graph.topology().port(flow.to->end_port).guid});
  for (const std::uint32_t link : flow.path)
    route.hops.push_back({graph.links()[link].port, plain_port(link)});
}

}  // namespace

std::string why_not_steerable(const RoutingPlan& plan) {
  const Routes& routes = *plan.routes;
  if (routes.engine == "file") return "the engine file keeps the tables of lfts_file as they are";
  if (routes.hooks->shapes_path_sl() || routes.hooks->shapes_sl2vl()) {
    return fmt::format(
        "the routes of {} avoid credit loops by the SL of each path, and a path that moved would "
        "need another SL; an engine on one VL, such as updn or nue, can be steered",
        routes.engine);
  }
  if (!plan.proof->holds()) {
    return fmt::format("the routes of {} have not passed the proof, so no change to them can",
                       routes.engine);
  }
  return {};
}

const ComputeJob* FittedJobs::find(std::string_view name) const {
  const auto found = std::ranges::find(jobs_, name, &ComputeJob::name);
  return found == jobs_.end() ? nullptr : &*found;
}

void FittedJobs::add(ComputeJob job) {
  remove(job.name);
  jobs_.push_back(std::move(job));
}

void FittedJobs::remove(std::string_view name) {
  std::erase_if(jobs_, [&](const ComputeJob& job) { return job.name == name; });
}

void FittedJobs::start_afresh() {
  for (ComputeJob& job : jobs_) {
    job.routes.clear();
    job.fitted_to.reset();
  }
}

FittedJobs::Outcome FittedJobs::steer(RouteDecision& decision, bool fit) {
  Outcome outcome;
  if (!decision.plan.routed()) return outcome;
  plain_ = routes_ = decision.plan.routes;
  refusal_ = why_not_steerable(decision.plan);
  if (!refusal_.empty()) {
    outcome.has_changed =
        std::ranges::any_of(jobs_, [](const ComputeJob& job) { return job.fitted_to.has_value(); });
    start_afresh();
  }
  if (jobs_.empty() || !refusal_.empty()) return outcome;

  const RoutingPlan plain = decision.plan;
  decision.plan = with_jobs(plain, jobs_, outcome.has_changed);
  const std::uint64_t digest = digest_of_fabric(*plain_->graph);
  const bool is_due =
      std::ranges::any_of(jobs_, [&](const ComputeJob& job) { return job.fitted_to != digest; });
  if (is_due && fit) {
    choose_routes(plain, *decision.plan.routes, digest, outcome);
    decision.plan = with_jobs(plain, jobs_, outcome.has_changed);
  }
  decision.unbalanced |= is_due && !fit;
  routes_ = decision.plan.routes;
  return outcome;
}

void FittedJobs::choose_routes(const RoutingPlan& plain, const Routes& now, std::uint64_t digest,
                               Outcome& outcome) {
  JobTraffic traffic(jobs_, now);
  const std::vector<double> before = traffic.speeds(*now.graph);
  std::vector<Freedom> freedoms;
  for (const ComputeJob& job : jobs_) {
    const bool is_slowed = job.fitted_to != digest && before[freedoms.size()] < 1;
    const Freedom if_running = is_slowed ? Freedom::to_relieve : Freedom::none;
    freedoms.push_back(job.fitted_to ? if_running : Freedom::full);
  }
  fit_flows(traffic, freedoms, *plain.routes, *plain.proof);

  for (ComputeJob& job : jobs_) {
    if (job.fitted_to != digest) job.routes.clear();
  }
  for (const JobFlow& flow : traffic.flows) {
    if (jobs_[flow.job].fitted_to != digest) store_route(flow, *plain.routes, jobs_[flow.job]);
  }
  const std::vector<double> after = traffic.speeds(*now.graph);
  for (std::size_t at = 0; at < jobs_.size(); ++at) {
    jobs_[at].fitted_to = digest;
    if (freedoms[at] != Freedom::none) outcome.fitted.emplace_back(at, after[at]);
  }
  outcome.has_changed = true;
}

OldTable FittedJobs::without_jobs(const Subnet& subnet, OldTable found) const {
  // Tables are adopted only before there are routes.
  if (!found || routes_) return found;
  const Topology& topology = *subnet.topology;
  std::map<Guid, std::vector<PortNumber>> tables;
  const auto undo = [&](const JobRoute& route) {
    const PortIndex port = topology.find_end_port(route.destination);
    if (port == no_port) return;
    const std::size_t lid = raw(subnet.lids.of(port).base);
    for_each_hop(route, topology, [&](NodeIndex node, JobRoute::Hop hop) {
      if (hop.port == hop.plain || !topology.node(node).is_switch()) return;
      const auto held = found(topology.node(node).guid());
      if (lid >= held.size() || held[lid] != hop.port) return;
      tables.try_emplace(topology.node(node).guid(), held.begin(), held.end()).first->second[lid] =
          hop.plain;
    });
  };
  for (const ComputeJob& job : jobs_) std::ranges::for_each(job.routes, undo);
  return [tables = std::move(tables), found = std::move(found)](Guid node) {
    const auto own = tables.find(node);
    return own == tables.end() ? found(node) : std::span<const PortNumber>(own->second);
  };
}

std::vector<JobSpeed> FittedJobs::speeds() const {
  std::vector<JobSpeed> all(jobs_.size());
  if (!routes_) return all;
  const std::array routes{plain_, routes_};
  std::array<std::vector<double>, 2> on;
  const std::size_t count = routes_ == plain_ ? 1 : 2;
  for_each_run(count, 1, [&](std::size_t first, std::size_t end) {
    for (std::size_t at = first; at < end; ++at)
      on[at] = JobTraffic(jobs_, *routes[at]).speeds(*routes[at]->graph);
  });
  for (std::size_t at = 0; at < all.size(); ++at) all[at] = {on[0][at], on[count - 1][at]};
  return all;
}

std::size_t count_moved_entries(const ComputeJob& job, const Topology& topology) {
  std::set<std::pair<NodeIndex, Guid>> entries;
  for (const JobRoute& route : job.routes) {
    for_each_hop(route, topology, [&](NodeIndex node, JobRoute::Hop hop) {
      if (hop.port != hop.plain) entries.emplace(node, route.destination);
    });
  }
  return entries.size();
}

}  // namespace weft
