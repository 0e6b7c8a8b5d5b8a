#include "core/sweep/plan/dry_stages.hpp"

#include "core/fabric/discovery/switch_settings.hpp"
#include "core/stages/addressing/lid_assignment.hpp"
#include "core/stages/due_nodes.hpp"
#include "core/stages/links/port_jobs.hpp"
#include "core/stages/links/port_plan.hpp"
#include "core/stages/policy/compiled_policy.hpp"
#include "core/stages/qos/qos_writer.hpp"
#include "core/stages/routing/install/lft_writer.hpp"
#include "core/sweep/stage_results.hpp"

namespace weft {

StageResult dry_addressing(const DryRunStep& step) {
  const auto& [data, settings, state, devices, result] = step;
  LidAssignment given =
      assign_lids(*data.topology, settings.addresses, LidPrecedence::book, state.lids,
                  data.settled ? data.settled->subnet.get() : nullptr);
  result.shortage = given.shortage;
  return addresses_chosen(std::move(given), *data.topology,
                          std::make_shared<const PKeyTables>(
                              *data.topology, settings.partition_config, settings.partitions),
                          settings.policy);
}

StageResult dry_ports(const DryRunStep& step) {
  const auto& [data, settings, state, devices, result] = step;
  Subnet subnet{data.topology, *data.lids,
                decide_port_parameters(*data.topology, settings.ports.max_op_vls),
                settings.addresses.subnet_prefix};
  state.holds.drains.apply(subnet);
  state.holds.quarantine.apply(subnet, state.holds.time);
  state.ports.follow(*data.topology);
  AddressJob job(std::move(subnet), settings.ports, state.ports, data.settled.get());
  devices.run(job);
  return addresses_written(job, settings.ports.subnet_timeout, {});
}

StageResult dry_switches(const DryRunStep& step) {
  const Subnet& subnet = *step.data.view.subnet;
  SwitchSettings switches;
  switches.set_unicast(subnet.lids.top(), step.settings.ports.packet_life_time);
  SwitchInfoJob job(subnet.topology, switches, SwitchInfoJob::Fields::unicast);
  step.devices.run(job);
  return switches_written(job);
}

StageResult dry_routing(const DryRunStep& step) {
  const auto& [data, settings, state, devices, result] = step;
  const SubnetView& view = data.view;
  const QosOverrides none;
  RouteDecision decision = state.installed.decide({view.subnet,
                                                   settings.routing,
                                                   settings.qos,
                                                   view.policy ? view.policy->overrides() : none,
                                                   settings.routing_digest,
                                                   data.rebalance,
                                                   {},
                                                   data.settled.get()});
  state.jobs.steer(decision, data.rebalance);
  result.routing = decision.plan;
  result.origin = decision.origin;
  if (decision.plan.routed()) {
    state.lfts.follow(view.topology(), view.subnet->lids.top(), view.generation);
    if (!decision.deferred) {
      LftWriter job(decision.plan.routes, state.lfts);
      devices.run(job);
    }
  }
  return routes_chosen(decision);
}

StageResult dry_partitions(const DryRunStep& step) {
  const SubnetView& view = step.data.view;
  const auto& settled = step.data.settled;
  PKeyJob job = settled
                    ? PKeyJob(view.subnet->topology, view.pkeys, settled->topology(),
                              settled->pkeys, view.generation, step.state.pkeys)
                    : PKeyJob(view.subnet->topology, view.pkeys, view.generation, step.state.pkeys);
  step.devices.run(job);
  return pkeys_written(job);
}

StageResult dry_qos(const DryRunStep& step) {
  const SubnetView& view = step.data.view;
  if (!view.qos->enabled()) step.state.qos.forget_all();
  QosWriter job(*view.subnet, view.qos, step.settings.qos, view.generation, step.state.qos,
                nodes_for_qos(step.data.settled.get(), view));
  step.devices.run(job);
  return qos_written(job);
}

StageResult dry_activation(const DryRunStep& step) {
  ActivationJob job(step.data.view, step.settings.ports, step.state.ports, {}, 0,
                    step.data.settled.get());
  step.devices.run(job);
  return links_activated(job);
}

}  // namespace weft
