#include "core/sweep/plan/dry_run.hpp"

#include "core/stages/links/port_plan.hpp"
#include "core/stages/routing/parallel.hpp"
#include "core/sweep/pipeline.hpp"
#include "core/sweep/plan/dry_stages.hpp"

namespace weft {

DryRun::DryRun(const SubnetView& view, const SweepSettings& settings, InstalledRoutes installed,
               LinkHolds holds)
    : state_{std::move(installed), std::move(holds)}, generation_(view.generation) {
  const std::array<std::function<void()>, 3> parts{[&] { assume_ports(view, settings.ports); },
                                                   [&] { assume_pkeys(view); },
                                                   [&] { assume_routes(*view.routes); }};
  for_each_run(parts.size(), 1, [&](std::size_t first, std::size_t end) {
    for (; first < end; ++first) parts[first]();
  });
  DryRunDevices devices(view.topology());
  DryRunResult unused;
  dry_qos({{.view = view}, settings, state_, devices, unused});
}

/// What a port has not kept of its last Set is not sent again, here as in the daemon.
void DryRun::assume_ports(const SubnetView& view, const PortSettings& settings) {
  const Topology& topology = view.topology();
  state_.ports.follow(topology);
  state_.ports.set_all_owing(false);
  for (const PortIndex port : topology.port_indices()) {
    if (!topology.port(port).seen) continue;
    if (const LidRange lids = view.subnet->lids.of(port); lids.assigned())
      state_.lids[topology.port(port).guid] = lids;
    const PortInfo& held = topology.port(port).info;
    PortInfo addressed = held;
    plan_addresses(addressed, *view.subnet, settings, port);
    plan_m_key(addressed, *view.subnet, settings, port);
    state_.ports[port].address_gap = gap_between(addressed, held);
    const PortParameters& parameters = view.subnet->parameters[port];
    if (parameters.refuses_maps) state_.ports.note_refused_maps(topology.node_of(port));
    if (!parameters.usable) continue;
    PortInfo linked = held;
    plan_link(linked, view, settings, port);
    state_.ports[port].link_gap = gap_between(linked, held);
  }
}

void DryRun::assume_pkeys(const SubnetView& view) {
  const Topology& topology = view.topology();
  for (const NodeIndex node : topology.node_indices()) {
    auto& tables = state_.pkeys.check(topology, node, generation_);
    for (const PortIndex port : topology.node(node).ports() | std::views::take(tables.size())) {
      ShadowPKeys::Table& table = tables[topology.port(port).number];
      table.known = view.pkeys->capacity(port) > 0;
      const HeldKeys held = view.pkeys->held(port);
      const auto keys = held.layout == nullptr || held.refused ? view.pkeys->wanted(port)
                                                               : std::span(*held.layout);
      table.keys.assign(keys.begin(), keys.end());
    }
  }
}

void DryRun::assume_routes(const Routes& routes) {
  const SwitchGraph& graph = *routes.graph;
  state_.lfts.follow(graph.topology(), routes.tables.top(), generation_);
  for (const SwitchIndex at : graph.switches()) {
    ShadowLft& table = state_.lfts.table(graph.node(at).guid());
    const Lft& row = routes.tables.of(at);
    table.follow(row);
    for (std::size_t block = 0; block < row.block_count(); ++block)
      table.learn(block, row.block(block));
  }
}

DryRunResult DryRun::settle(const std::shared_ptr<const Topology>& topology,
                            const SweepSettings& settings,
                            std::shared_ptr<const SubnetView> settled) {
  DryRunResult result;
  if (sweep({.topology = topology, .settled = std::move(settled)}, settings, result))
    sweep({.topology = result.subnet->topology, .rebalance = true}, settings, result);
  return result;
}

bool DryRun::sweep(SweepData start, const SweepSettings& settings, DryRunResult& result) {
  const auto topology = start.topology;
  DryRunDevices devices(*topology);
  start.view.generation = ++generation_;
  Pipeline pipeline(std::move(start));
  const SweepData& data = pipeline.data();
  while (const StageRow* stage = pipeline.start_next()) {
    pipeline.finish(stage->name, stage->dry_run == nullptr
                                     ? StageResult{}
                                     : stage->dry_run({data, settings, state_, devices, result}));
  }
  result.subnet = data.view.subnet;
  result.view = data.view.routes ? std::make_shared<const SubnetView>(data.view) : nullptr;
  for (const auto& [attribute, count] : devices.sets()) result.sets[attribute] += count;
  result.retrained = std::max(result.retrained, devices.retrained());
  return data.deferred || data.unbalanced;
}

std::shared_ptr<const Topology> without_cables(const Topology& topology,
                                               std::span<const PortIndex> ports) {
  Topology cut = topology;
  for (const PortIndex port : ports) {
    const PortIndex peer = cut.port(port).peer;
    if (peer == no_port) continue;
    for (const PortIndex end : {port, peer}) {
      cut.port(end).info.state = PortState::down;
      cut.port(end).info.physical_state = PhysicalState::polling;
    }
    cut.disconnect(port);
  }
  return std::make_shared<const Topology>(cut.reachable_after(topology));
}

}  // namespace weft
