#include "core/services/health/affected_hosts.hpp"

#include <algorithm>

#include "core/fabric/topology/aggregation_node.hpp"
#include "core/inspect/inventory/descriptions.hpp"
#include "core/stages/links/quarantine.hpp"

namespace weft {
namespace {

void add_destinations(const SubnetView& view, PortIndex exit, std::vector<PortIndex>& ports) {
  if (view.tables_are_unread) return;
  const SwitchGraph& graph = *view.routes->graph;
  const Port& port = view.topology().port(exit);
  const SwitchIndex at = graph.switch_of(port.node);
  for (const SwitchGraph::Endpoint& endpoint : graph.endpoints()) {
    for (unsigned offset = 0; endpoint.is_host() && offset < endpoint.lids.size(); ++offset) {
      if (view.routes->tables.port(at, endpoint.lids.base + offset) == port.number)
        ports.push_back(endpoint.end_port);
    }
  }
}

}  // namespace

PortIndex port_at(const Topology& topology, const Finding::Site& site) {
  const NodeIndex node = topology.find_node(site.guid);
  if (node == no_node || site.port.value_or(0) > topology.node(node).info.port_count)
    return no_port;
  return topology.node(node).port(site.port.value_or(0));
}

void name_hosts(HealthFinding& finding, const Topology& topology,
                std::span<const PortIndex> ports) {
  std::vector<PortIndex> hosts;
  for (const PortIndex port : ports) {
    for (const PortIndex end : {port, topology.port(port).peer}) {
      if (end != no_port && is_host_port(topology, end)) hosts.push_back(end);
    }
  }
  std::ranges::sort(hosts);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  finding.host_count = hosts.size();
  const auto named = hosts.begin() + std::min(hosts.size(), HealthFinding::most_hosts_named);
  std::partial_sort(hosts.begin(), named, hosts.end(), [&](PortIndex a, PortIndex b) {
    return in_natural_order(topology.node_of(a).label(), topology.node_of(b).label());
  });
  finding.hosts.clear();
  for (auto host = hosts.begin(); host != named; ++host)
    finding.hosts.push_back(brief_name(topology, topology.port(*host).node));
}

void name_hosts_at_ends(HealthFinding& finding, const SubnetView& view) {
  const Topology& topology = view.topology();
  std::vector<PortIndex> ports;
  for (const Finding::Site& end : finding.ends) {
    const PortIndex port = port_at(topology, end);
    if (port == no_port) continue;
    if (!end.port) {
      std::ranges::copy(topology.node_of(port).ports(), std::back_inserter(ports));
    } else if (joins_switches(topology, port)) {
      add_destinations(view, port, ports);
    } else {
      ports.push_back(port);
    }
  }
  name_hosts(finding, topology, ports);
}

}  // namespace weft
