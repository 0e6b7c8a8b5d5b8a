#include "core/sweep/plan/dry_run.hpp"

#include "core/stages/addressing/lid_assignment.hpp"
#include "core/stages/links/port_jobs.hpp"
#include "core/stages/links/port_plan.hpp"
#include "core/stages/policy/compiled_policy.hpp"
#include "core/stages/qos/qos_writer.hpp"
#include "core/stages/routing/install/lft_writer.hpp"
#include "core/sweep/plan/dry_run_devices.hpp"

namespace weft {

DryRun::DryRun(const SubnetView& view, const SweepSettings& settings, InstalledRoutes installed,
               LinkHolds holds)
    : installed_(std::move(installed)), holds_(std::move(holds)), generation_(view.generation) {
  assume_ports(view, settings.ports);
  assume_pkeys(view);
  assume_routes(*view.routes);
  QosWriter writer(*view.subnet, view.qos, settings.qos, generation_, qos_);
  DryRunDevices(view.topology()).run(writer);
}

/// What a port has not kept of its last Set is not sent again, here as in the daemon.
void DryRun::assume_ports(const SubnetView& view, const PortSettings& settings) {
  const Topology& topology = view.topology();
  ports_.follow(topology);
  ports_.set_all_owing(false);
  for (const PortIndex port : topology.port_indices()) {
    if (!topology.port(port).seen) continue;
    if (const LidRange lids = view.subnet->lids.of(port); lids.assigned())
      lids_[topology.port(port).guid] = lids;
    const PortInfo& held = topology.port(port).info;
    PortInfo addressed = held;
    plan_addresses(addressed, *view.subnet, settings, port);
    ports_[port].address_gap = gap_between(addressed, held);
    if (!view.subnet->parameters[port].usable) continue;
    PortInfo linked = held;
    plan_link(linked, view, settings, port);
    ports_[port].link_gap = gap_between(linked, held);
  }
}

void DryRun::assume_pkeys(const SubnetView& view) {
  const Topology& topology = view.topology();
  for (const NodeIndex node : topology.node_indices()) {
    auto& tables = pkeys_.check(topology, node, generation_);
    for (const PortIndex port : topology.node(node).ports()) {
      ShadowPKeys::Table& table = tables[topology.port(port).number];
      table.known = view.pkeys->capacity(port) > 0;
      for (unsigned number = 0; number < view.pkeys->block_count(port); ++number) {
        for (const PKey key : view.pkeys->block(port, number)) table.keys.push_back(key);
      }
      while (!table.keys.empty() && table.keys.back() == PKey{}) table.keys.pop_back();
    }
  }
}

void DryRun::assume_routes(const Routes& routes) {
  const SwitchGraph& graph = *routes.graph;
  forwarding_.follow(graph.topology(), routes.tables.top(), generation_);
  for (const SwitchIndex at : graph.switches())
    forwarding_.table(graph.node(at).guid()).learn_all(routes.tables.row(at));
}

DryRunResult DryRun::settle(const std::shared_ptr<const Topology>& topology,
                            const SweepSettings& settings) {
  DryRunResult result;
  if (!sweep(topology, settings, false, result)) return result;
  const auto swept = result.subnet->topology;
  sweep(swept, settings, true, result);
  return result;
}

bool DryRun::sweep(const std::shared_ptr<const Topology>& topology, const SweepSettings& settings,
                   bool rebalance, DryRunResult& result) {
  SubnetView view{.generation = ++generation_, .subnet_timeout = settings.ports.subnet_timeout};
  DryRunDevices devices(*topology);
  LidAssignment given = assign_lids(*topology, settings.addresses, LidPrecedence::book, lids_);
  result.shortage = given.shortage;
  view.pkeys =
      std::make_shared<const PKeyTables>(*topology, settings.partition_config, settings.partitions);
  if (settings.policy)
    view.policy = std::make_shared<const CompiledPolicy>(settings.policy, *topology, *view.pkeys);

  Subnet subnet{topology, std::move(given.lids),
                decide_port_parameters(*topology, settings.ports.max_op_vls),
                settings.addresses.subnet_prefix};
  holds_.drains.apply(subnet);
  holds_.quarantine.apply(subnet, holds_.time);
  ports_.follow(*topology);
  AddressJob addresses(std::move(subnet), settings.ports, ports_);
  devices.run(addresses);
  result.subnet = view.subnet = addresses.subnet();

  PKeyJob keys(view.subnet->topology, view.pkeys, generation_, pkeys_);
  devices.run(keys);
  view.pkeys = keys.programmed();

  const QosOverrides none;
  const RouteDecision decision = installed_.decide({view.subnet, settings.routing, settings.qos,
                                                    view.policy ? view.policy->overrides() : none,
                                                    settings.routing_digest, rebalance});
  result.routing = decision.plan;
  result.origin = decision.origin;
  result.view = nullptr;
  if (decision.plan.routed()) {
    view.routes = decision.plan.routes;
    view.qos = decision.plan.qos;
    view.reaches_all_hosts = decision.plan.proof->reaches_all_hosts();
    forwarding_.follow(view.topology(), view.subnet->lids.top(), generation_);
    if (!decision.deferred) {
      LftWriter installer(view.routes, forwarding_);
      devices.run(installer);
    }
    if (!view.qos->enabled()) qos_.forget_all();
    QosWriter lanes(*view.subnet, view.qos, settings.qos, generation_, qos_);
    devices.run(lanes);
    ActivationJob activation(view, settings.ports, ports_, {}, false);
    devices.run(activation);
    result.subnet = view.subnet = activation.subnet();
    result.view = std::make_shared<const SubnetView>(std::move(view));
  }
  for (const auto& [attribute, count] : devices.sets()) result.sets[attribute] += count;
  result.retrained = std::max(result.retrained, devices.retrained());
  return decision.deferred || decision.unbalanced;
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
  return std::make_shared<const Topology>(cut.reachable_from(topology.sm_port()));
}

}  // namespace weft
