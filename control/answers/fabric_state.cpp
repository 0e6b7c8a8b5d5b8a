#include "control/answers/fabric_state.hpp"

#include "core/fabric/topology/rate.hpp"
#include "core/stages/partitions/tenants.hpp"

namespace weft::control {

std::shared_ptr<const Subnet> subnet_as_found(std::shared_ptr<const Topology> topology) {
  constexpr unsigned all_vls = 5;
  Subnet subnet{topology, LidMap(topology->ports().size()),
                decide_port_parameters(*topology, all_vls)};
  for (const PortIndex port : topology->port_indices()) {
    const PortInfo& info = topology->port(port).info;
    subnet.parameters.edit(port).data_vls = data_vls_of(info.operational_vls);
    const LidRange lids{info.lid, info.lmc};
    const auto is_free = [&](unsigned offset) {
      return is_unicast(lids.base + offset) && subnet.lids.owner(lids.base + offset) == no_port;
    };
    if (topology->is_end_port(port) &&
        std::ranges::all_of(std::views::iota(0U, lids.size()), is_free))
      subnet.lids.assign(port, lids);
  }
  subnet.topology = std::move(topology);
  return std::make_shared<const Subnet>(std::move(subnet));
}

SweepSettings sweep_settings(const Configuration& configuration, const SubnetView* view) {
  const Options& options = configuration.options;
  const auto partitions =
      with_tenants(configuration.partitions,
                   view != nullptr ? view->pkeys->config().tenants : nullptr, options.qos.enabled);
  return {options.addresses,  options.ports, options.routing,      options.qos,
          options.partitions, partitions,    configuration.policy, configuration.routing_digest};
}

std::string_view link_state(const Subnet& subnet, const Drains& drains, PortIndex port) {
  const Topology& topology = *subnet.topology;
  if (!subnet.parameters[port].usable) {
    if (!joins_switches(topology, port)) return "unused";
    return drains.covers(topology, port) ? "drained" : "quarantined";
  }
  const PortState state = std::min<PortState>(topology.port(port).info.state,
                                              topology.port(topology.port(port).peer).info.state);
  if (state == PortState::active) return "active";
  return state == PortState::armed ? "armed" : "init";
}

bool is_narrow(const Topology& topology, PortIndex port) {
  return active_speed(topology, port).lanes < allowed_speed(topology, port).lanes;
}

PortIndex port_of(const Topology& topology, const DownLink::End& end) {
  const NodeIndex node = topology.find_node(end.node);
  if (node == no_node || end.port > topology.node(node).info.port_count) return no_port;
  return topology.node(node).port(end.port);
}

bool is_still_down(const Topology& topology, const DownLink& link) {
  bool is_there = false;
  for (const DownLink::End& end : link.ends) {
    const PortIndex port = port_of(topology, end);
    if (port != no_port && topology.port(port).peer != no_port) return false;
    is_there |= port != no_port;
  }
  return is_there;
}

}  // namespace weft::control
