#include "tests/support/installing.hpp"

#include <stdexcept>

#include "core/stages/routing/engines.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/subnets.hpp"

namespace weft::testing {
namespace {

constexpr std::uint8_t infinite_lifetime = 31;

}  // namespace

Installed::Installed(sim::Fabric model, const QosSettings& qos, std::string_view engine,
                     RoutingSettings settings)
    : fabric(std::move(model)), subnet(make_subnet(activated(survey(fabric)))) {
  settings.engines = {find_engine(engine).value()};
  settings.no_fallback = true;
  plan = plan_routes(subnet, settings, qos);
  if (!plan.routed()) throw std::invalid_argument(plan.refusals.back().reason);

  const Topology& topology = *subnet->topology;
  model_ports_.resize(topology.ports().size());
  planned_ports_.assign(fabric.ports().size(), no_port);
  for (const NodeIndex index : fabric.node_indices()) {
    sim::Device& device = fabric.device(index);
    const NodeIndex node = topology.find_node(device.info.node_guid);
    if (node == no_node) continue;
    for (const PortIndex port : topology.node(node).ports()) {
      model_ports_[port] = device.port(topology.port(port).number);
      planned_ports_[model_ports_[port]] = port;
      if (subnet->parameters[port].usable) install_port(port);
    }
  }
  install(*plan.routes);
}

void Installed::install(const Routes& routes) {
  for (const SwitchIndex at : routes.graph->switches()) {
    sim::Device& device = fabric.device_of(model_port(routes.graph->node(at).first_port));
    const auto row = routes.tables.row(at);
    std::ranges::copy(row, device.linear.open(0, row.size()).begin());
    device.switch_info.linear_top = subnet->lids.top();
    device.switch_info.lifetime = infinite_lifetime;
  }
}

void Installed::install_port(PortIndex planned) {
  const Node& node = subnet->topology->node_of(planned);
  sim::DevicePort& port = fabric.port(model_ports_[planned]);
  port.info.state = PortState::active;
  port.info.lid = subnet->lids.of(planned).base;
  port.info.neighbor_mtu = subnet->parameters[planned].mtu;
  port.info.operational_vls = vl_code_of(subnet->parameters[planned].data_vls);
  port.info.hoq_life = infinite_lifetime;
  if (plan.qos->takes_sl2vl(planned)) {
    const auto maps = port.sl2vl.open(0, node.is_switch() ? node.info.port_count + 1 : 1);
    for (std::size_t input = 0; input < maps.size(); ++input)
      maps[input] = plan.qos->sl2vl(planned, input);
  }
  const Arbitration* arbitration = plan.qos->arbitration(planned);
  if (arbitration == nullptr) return;
  port.info.vl_high_limit = arbitration->high_limit;
  for (const VlArbPriority priority : {VlArbPriority::low, VlArbPriority::high}) {
    const VlArbTable& table = arbitration->table(priority);
    std::ranges::copy(table, port.arbitration[raw(priority)].open(0, table.size()).begin());
  }
}

std::vector<sim::Flow> Installed::with_path_sls(std::vector<sim::Flow> flows) const {
  for (sim::Flow& flow : flows) {
    flow.sl = plan.routes->hooks->path_sl(planned_port(flow.source),
                                          fabric.port(flow.destination).info.lid, flow.sl);
  }
  return flows;
}

}  // namespace weft::testing
