#include <atomic>
#include <mutex>
#include <numeric>

#include "core/stages/qos/qos_tables.hpp"
#include "core/stages/routing/parallel.hpp"
#include "core/stages/routing/proof.hpp"
#include "core/stages/routing/route_tree.hpp"

namespace weft {
namespace {

using Endpoint = SwitchGraph::Endpoint;
using Findings = Proof::Findings;

/// A LID with its owner.
struct Destination {
  const Endpoint* endpoint;
  Lid lid;
};

/// In the order of the LIDs, which is that of the tables.
std::vector<Destination> list_destinations(const SwitchGraph& graph) {
  std::vector<Destination> all;
  for (Lid lid{1}; lid <= graph.subnet().lids.top(); lid = lid + 1) {
    if (const Endpoint* endpoint = graph.destination(lid)) all.push_back({endpoint, lid});
  }
  return all;
}

/// Sorts the graph, and names the ports of a cycle if it has one.
std::vector<Proof::Step> find_loop(const SwitchGraph& graph, DependencyGraph& dependencies) {
  std::vector<Proof::Step> loop;
  for (const auto& channel : dependencies.sort()) {
    const auto& link = graph.links()[channel.link];
    loop.push_back({graph.node(link.from).port(link.port), channel.vl});
  }
  return loop;
}

/// Counts the routes that do not arrive. Threads may share one.
class MissingRoutes {
 public:
  explicit MissingRoutes(const SwitchGraph& graph) : graph_(graph), islands_(find_islands(graph)) {}

  void count(const RouteTree& tree, const Destination& to) {
    Findings own_hosts;
    Findings own_all;
    for (const SwitchIndex at : graph_.switches()) {
      if (tree.hops(at) != no_way || islands_[at] != islands_[to.endpoint->home]) continue;
      const Findings one{1, {{to.lid, at}}};
      merge(own_all, one);
      if (graph_.talks_to_hosts(*to.endpoint) && graph_.talks_to_hosts(at)) merge(own_hosts, one);
    }
    if (own_all.missing_routes == 0) return;
    const std::scoped_lock lock(mutex_);
    merge(hosts, own_hosts);
    merge(all, own_all);
  }

  Findings hosts;
  Findings all;

 private:
  static void merge(Findings& sum, const Findings& part) {
    if (part.missing_routes == 0) return;
    sum.missing_routes += part.missing_routes;
    if (!sum.first_missing || part.first_missing < sum.first_missing) {
      sum.first_missing = part.first_missing;
    }
  }

  const SwitchGraph& graph_;
  std::vector<SwitchIndex> islands_;
  std::mutex mutex_;
};

/// The quick proof. Every switch is a source, so each entry of a table and the same entry of the
/// next switch make a turn, and tables can be read row by row. Routes without a cycle of turns have
/// no forwarding loop either, so only the LIDs with an entry that leads nowhere need following.
class RowScan {
 public:
  RowScan(const Routes& routes, std::span<const Destination> destinations)
      : routes_(routes),
        graph_(*routes.graph),
        destinations_(destinations),
        dependencies_(routes.graph, std::make_shared<LinkVls>(graph_)),
        counts_{std::vector<std::uint32_t>(graph_.links().size()), {routes.graph, 1}},
        suspect_(destinations.size()) {
    for (const Destination& to : destinations) lids_.push_back(raw(to.lid));
  }

  /// Nothing if the turns have a cycle, which may yet be harmless.
  std::optional<Proof> run() && {
    if (!destinations_.empty() && destinations_.back().lid > routes_.tables.top()) return {};
    for_each_run(graph_.size(), 8, [&](std::size_t first, std::size_t end) {
      std::vector<Exits> turns(port_values);
      for (SwitchIndex at = first; at < end; ++at) scan(at, turns);
    });
    if (!dependencies_.sort().empty()) return {};

    MissingRoutes missing(graph_);
    for_each_run(destinations_.size(), 256, [&](std::size_t first, std::size_t end) {
      RouteTree tree(graph_, routes_.tables);
      for (std::size_t i = first; i < end; ++i) {
        const auto& [endpoint, lid] = destinations_[i];
        if (!suspect_[i] && routes_.tables.port(endpoint->home, lid) == endpoint->entry()) continue;
        tree.trace(*endpoint, lid);
        missing.count(tree, destinations_[i]);
      }
    });
    return Proof(routes_.graph, missing.hosts, missing.all, std::move(dependencies_),
                 std::move(counts_));
  }

 private:
  static constexpr std::size_t port_values = 256;
  /// By port number: how many LIDs leave the next switch that way.
  using Exits = std::array<std::uint16_t, port_values>;

  void scan(SwitchIndex at, std::span<Exits> turns) {
    std::array<const PortNumber*, port_values> next_rows{};
    for (const auto& link : graph_.links(at)) {
      next_rows[link.port] = routes_.tables.row(link.to).data();
      turns[link.port] = {};
    }
    const PortNumber* row = routes_.tables.row(at).data();
    const std::span<const std::uint16_t> lids = lids_;
    for (std::size_t i = 0; i < lids.size(); ++i) {
      const PortNumber port = row[lids[i]];
      if (const PortNumber* next_row = next_rows[port]) {
        ++turns[port][next_row[lids[i]]];
      } else if (destinations_[i].endpoint->home != at) {
        suspect_[i].store(true, std::memory_order_relaxed);
      }
    }
    for (const auto& in : graph_.links(at)) {
      const auto index = graph_.index_of(in);
      counts_.by_link[index] = std::accumulate(turns[in.port].begin(), turns[in.port].end(), 0U);
      for (const auto& out : graph_.links(in.to)) {
        if (turns[in.port][out.port] == 0) continue;
        counts_.by_turn.edit(in, 0, out) = turns[in.port][out.port];
        dependencies_.add_turn(index, index, graph_.index_of(out), every_sl);
      }
    }
  }

  const Routes& routes_;
  const SwitchGraph& graph_;
  std::span<const Destination> destinations_;
  std::vector<std::uint16_t> lids_;
  DependencyGraph dependencies_;
  RouteCounts counts_;
  std::vector<std::atomic<bool>> suspect_;
};

/// The exact proof. For each LID it lets the SLs of all sources flow along the routes.
class FlowScan {
 public:
  FlowScan(const Routes& routes, std::shared_ptr<const LinkVls> vls)
      : routes_(routes),
        graph_(*routes.graph),
        vls_(std::move(vls)),
        asks_engine_(routes.hooks->shapes_path_sl() && vls_->vl_count() > 1),
        entering_(vls_->map_count()) {
    std::size_t cells = 0;
    for (const auto& link : graph_.links()) {
      const auto index = graph_.index_of(link);
      for (std::size_t left = vls_->maps_of(index).size(); left > 0; --left) {
        rows_.push_back(cells);
        cells += graph_.links(link.to).size();
      }
      for (const Endpoint& source : graph_.endpoints(link.from)) {
        const auto map = vls_->map_of(index, source.port);
        entering_[map] |=
            both(vls_->passing(map)) & (graph_.talks_to_hosts(source) ? ~Flow{0} : any_traffic);
      }
    }
    turns_ = std::vector<std::atomic<Flow>>(cells);
  }

  Proof run(std::span<const Destination> destinations) {
    MissingRoutes missing(graph_);
    for_each_run(destinations.size(), 128, [&](std::size_t first, std::size_t end) {
      RouteTree tree(graph_, routes_.tables);
      std::vector<Flow> flows(vls_->map_count());
      for (const Destination& to : destinations.subspan(first, end - first)) {
        tree.trace(*to.endpoint, to.lid);
        missing.count(tree, to);
        pour(tree, to, flows);
      }
    });
    DependencyGraph dependencies = collect(0);
    missing.all.loop = find_loop(graph_, dependencies);
    if (!missing.all.loop.empty()) {
      dependencies = collect(sl_count);
      missing.hosts.loop = find_loop(graph_, dependencies);
    }
    return {routes_.graph, missing.hosts, missing.all, std::move(dependencies)};
  }

 private:
  /// The SLs of any traffic in the low half, and those of traffic between hosts in the high half.
  using Flow = std::uint32_t;
  static constexpr Flow any_traffic = every_sl;
  static Flow both(SlBits sls) { return Flow{sls} << sl_count | sls; }

  Flow offered(SwitchIndex at, const Destination& to) const {
    const auto sources = graph_.endpoints(at);
    if (sources.empty()) return 0;
    const SlBits sls =
        asks_engine_ ? routes_.hooks->path_sls(sources.back().end_port, to.lid) : every_sl;
    return graph_.talks_to_hosts(*to.endpoint) ? both(sls) : sls;
  }

  /// `flows` holds, by map, what has arrived from further away.
  void pour(const RouteTree& tree, const Destination& to, std::span<Flow> flows) {
    bool all_arrive = true;
    for (const SwitchIndex at : tree.nearest_first() | std::views::reverse) {
      all_arrive &= tree.hops(at) != no_way;
      const auto* in = tree.exit(at);
      if (in == nullptr) continue;
      const auto* out = tree.exit(in->to);
      const Flow own = out == nullptr ? 0 : offered(at, to);
      for (const auto map : vls_->maps_of(graph_.index_of(*in))) {
        const Flow flow = std::exchange(flows[map], 0) | (own & entering_[map]);
        if (out == nullptr) continue;
        const auto next = graph_.index_of(*out);
        auto& turn = turns_[rows_[map] + next - graph_.first_link(in->to)];
        if ((flow & ~turn.load(std::memory_order_relaxed)) != 0) turn |= flow;
        const auto next_map = vls_->map_of(next, in->peer_port);
        flows[next_map] |= flow & both(vls_->passing(next_map));
      }
    }
    // A forwarding loop leaves some of its flow behind.
    if (!all_arrive) std::ranges::fill(flows, 0);
  }

  DependencyGraph collect(unsigned shift) const {
    DependencyGraph dependencies(routes_.graph, vls_);
    for_each_run(graph_.links().size(), 512, [&](std::size_t first, std::size_t end) {
      for (std::uint32_t in = first; in < end; ++in) {
        const SwitchIndex at = graph_.links()[in].to;
        for (const auto map : vls_->maps_of(in)) {
          for (std::uint32_t slot = 0; slot < graph_.links(at).size(); ++slot) {
            const SlBits sls = turns_[rows_[map] + slot] >> shift;
            if (sls != 0) dependencies.add_turn(in, map, graph_.first_link(at) + slot, sls);
          }
        }
      }
    });
    return dependencies;
  }

  const Routes& routes_;
  const SwitchGraph& graph_;
  std::shared_ptr<const LinkVls> vls_;
  bool asks_engine_;
  /// By map: what the switch's own endpoints can send through it.
  std::vector<Flow> entering_;
  /// By map: where its row of `turns_` starts, with a cell for each link that follows.
  std::vector<std::size_t> rows_;
  std::vector<std::atomic<Flow>> turns_;
};

}  // namespace

Proof prove(const Routes& routes, const QosTables& qos) {
  if (!qos.knows_maps_between_switches()) return prove_on_one_vl(routes);
  const auto destinations = list_destinations(*routes.graph);
  if (!routes.hooks->shapes_path_sl() && !routes.hooks->shapes_sl2vl()) {
    if (auto proof = RowScan(routes, destinations).run()) return std::move(*proof);
  }
  return FlowScan(routes, std::make_shared<LinkVls>(*routes.graph, qos)).run(destinations);
}

Proof prove_on_one_vl(const Routes& routes) {
  const auto destinations = list_destinations(*routes.graph);
  if (auto proof = RowScan(routes, destinations).run()) return std::move(*proof);
  return FlowScan(routes, std::make_shared<LinkVls>(*routes.graph)).run(destinations);
}

}  // namespace weft
