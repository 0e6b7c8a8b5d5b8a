#include "core/stages/routing/change_proof.hpp"

#include <cstring>

#include "core/stages/qos/qos_tables.hpp"

namespace weft {
namespace {

/// Above this share of changed entries the full proof is quicker.
constexpr std::size_t entries_per_change = 8;

/// Follows the routes that pass through changed entries, one LID after another.
class ChangeScan {
 public:
  using Link = SwitchGraph::Link;

  ChangeScan(const Routes& routes, DependencyGraph dependencies)
      : routes_(routes),
        graph_(*routes.graph),
        dependencies_(std::move(dependencies)),
        vls_(dependencies_.vls()),
        doubts_(graph_.size()),
        poured_(vls_.map_count()) {}

  /// False unless the routes of these switches, and of those behind them, arrive.
  bool follow(Lid lid, std::vector<SwitchIndex> switches) {
    lid_ = lid;
    add_upstream(switches);
    if (!std::ranges::all_of(switches, [this](SwitchIndex at) { return arrives(at); }))
      return false;
    for (const SwitchIndex at : switches) pour_from(at);
    return true;
  }

  /// Nothing if the dependencies have a cycle.
  std::optional<DependencyGraph> finish() && {
    if (!is_in_order_ && !dependencies_.sort().empty()) return std::nullopt;
    return std::move(dependencies_);
  }

 private:
  struct Poured {
    Lid lid = no_lid;
    SlBits sls = 0;
  };

  const Link* exit(SwitchIndex at) const {
    return graph_.link_at(at, routes_.tables.port(at, lid_));
  }

  void add_upstream(std::vector<SwitchIndex>& switches) {
    for (const SwitchIndex at : switches) doubts_[at] = lid_;
    for (std::size_t next = 0; next < switches.size(); ++next) {
      for (const Link& link : graph_.links(switches[next])) {
        if (doubts_[link.to] == lid_ || routes_.tables.port(link.to, lid_) != link.peer_port)
          continue;
        doubts_[link.to] = lid_;
        switches.push_back(link.to);
      }
    }
  }

  /// From a switch that is not in doubt, the route is the one that was proven before.
  bool arrives(SwitchIndex start) {
    const SwitchIndex home = graph_.destination(lid_)->home;
    way_.clear();
    for (SwitchIndex at = start; at != home && doubts_[at] == lid_; at = exit(at)->to) {
      if (exit(at) == nullptr || way_.size() == graph_.size()) return false;
      way_.push_back(at);
    }
    for (const SwitchIndex at : way_) doubts_[at] = no_lid;
    return true;
  }

  void pour_from(SwitchIndex at) {
    const auto sources = graph_.endpoints(at);
    const Link* first = exit(at);
    if (sources.empty() || first == nullptr) return;
    const SlBits sls = routes_.hooks->shapes_path_sl() && vls_.vl_count() > 1
                           ? routes_.hooks->path_sls(sources.back().end_port, lid_)
                           : every_sl;
    for (const auto& source : sources) pour(first, source.port, sls);
  }

  /// Goes on until it meets the same SLs on their way to the same LID.
  void pour(const Link* in, PortNumber input, SlBits sls) {
    while (true) {
      const auto map = vls_.map_of(graph_.index_of(*in), input);
      Poured& poured = poured_[map];
      if (poured.lid != lid_) poured = {lid_, 0};
      sls &= vls_.passing(map) & ~poured.sls;
      const Link* out = sls == 0 ? nullptr : exit(in->to);
      if (out == nullptr) return;
      poured.sls |= sls;
      is_in_order_ &= dependencies_.add_turn(graph_.index_of(*in), map, graph_.index_of(*out), sls);
      input = in->peer_port;
      in = out;
    }
  }

  const Routes& routes_;
  const SwitchGraph& graph_;
  DependencyGraph dependencies_;
  const LinkVls& vls_;
  Lid lid_ = no_lid;
  /// By switch: the LID, while its route there is new and has not been seen to arrive.
  std::vector<Lid> doubts_;
  /// By map.
  std::vector<Poured> poured_;
  std::vector<SwitchIndex> way_;
  bool is_in_order_ = true;
};

/// By LID: the switches whose entry is new, or leaves by a port that has lost its link.
using ChangedEntries = std::vector<std::vector<SwitchIndex>>;

/// Returns how many it has added.
std::size_t add_changed_entries(const Routes& before, const Routes& routes,
                                const GraphChanges& changes, SwitchIndex at,
                                ChangedEntries& changed) {
  const SwitchIndex twin = changes.earlier(at);
  const auto lost = changes.lost_ports(at);
  if (twin != no_switch && lost.empty() && routes.tables.of(at).shares_with(before.tables.of(twin)))
    return 0;
  const auto row = routes.tables.row(at);
  const auto old = twin == no_switch ? std::span<const PortNumber>() : before.tables.row(twin);
  std::size_t count = 0;
  for (std::size_t lid = 0; lid < changed.size(); ++lid) {
    const bool starts_block = lid % sizeof(LftBlock) == 0 && lid < old.size() && lost.empty();
    if (starts_block && std::memcmp(&row[lid], &old[lid], sizeof(LftBlock)) == 0) {
      lid += sizeof(LftBlock) - 1;
    } else if (lid >= old.size() || row[lid] != old[lid] ||
               std::ranges::count(lost, row[lid]) > 0) {
      changed[lid].push_back(at);
      ++count;
    }
  }
  return count;
}

}  // namespace

bool can_build_on(const Proof& proof, const SwitchGraph& graph) {
  // Routes between islands are not missed, and so have not been proven.
  return proof.flawless() && graph.is_connected();
}

std::optional<Proof> prove_changes(const Routes& before, const Proof& proof, const Routes& routes,
                                   const QosTables& qos) {
  const SwitchGraph& graph = *routes.graph;
  if (!qos.knows_maps_between_switches() || !can_build_on(proof, *before.graph))
    return std::nullopt;
  const GraphChanges changes(*before.graph, graph);
  auto dependencies =
      proof.dependencies().carried_to(routes.graph, std::make_shared<LinkVls>(graph, qos), changes);
  if (!dependencies || graph.subnet().lids.top() > routes.tables.top()) return std::nullopt;

  ChangedEntries changed(raw(routes.tables.top()) + 1U);
  std::size_t count = 0;
  for (const SwitchIndex at : graph.switches()) {
    count += add_changed_entries(before, routes, changes, at, changed);
    if (count > graph.size() * changed.size() / entries_per_change + changed.size())
      return std::nullopt;
  }

  ChangeScan scan(routes, std::move(*dependencies));
  for (Lid lid{1}; lid <= routes.tables.top(); lid = lid + 1) {
    const auto* destination = graph.destination(lid);
    if (destination == nullptr) continue;
    std::vector<SwitchIndex>& switches = changed[raw(lid)];
    const auto* was = before.graph->destination(lid);
    if (was == nullptr || changes.later(was->home) != destination->home)
      switches.assign(graph.switches().begin(), graph.switches().end());
    if (routes.tables.port(destination->home, lid) != destination->entry() ||
        !scan.follow(lid, std::move(switches)))
      return std::nullopt;
  }
  dependencies = std::move(scan).finish();
  if (!dependencies) return std::nullopt;
  return Proof(routes.graph, {}, {}, std::move(*dependencies));
}

}  // namespace weft
