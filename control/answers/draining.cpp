#include "control/answers/draining.hpp"

#include "core/base/text.hpp"
#include "core/inspect/names.hpp"
#include "core/stages/routing/quality.hpp"

namespace weft::control {
namespace {

DrainTarget drain_target(const Subnet& subnet, std::string_view name) {
  const Named named = find_named(subnet, name);
  const bool whole = named.port == no_port || subnet.topology->port(named.port).number == 0;
  return {named.node, whole ? no_port : named.port};
}

void check_drainable(const Topology& topology, DrainTarget target) {
  const auto refuse = [&](const std::string& why) {
    throw Refused("refused", fmt::format("{} cannot be drained: {}", target.name(topology), why));
  };
  const auto faces_host = [&](PortIndex port) {
    return topology.port(port).peer != no_port && !joins_switches(topology, port);
  };
  if (!topology.node(target.node).is_switch() ||
      (target.port != no_port && faces_host(target.port)))
    refuse("a host's port has no other link; only switches and links between them can be");
  if (target.port != no_port) {
    if (topology.port(target.port).peer == no_port) refuse("it has no cable");
  } else if (const auto hosts =
                 std::ranges::count_if(topology.node(target.node).ports(), faces_host)) {
    refuse(fmt::format("{} would be cut off; drain single links of it", counted(hosts, "host")));
  }
}

Json drained_end(const Topology& topology, PortId id) {
  const PortIndex port = find_port(topology, id);
  return port == no_port ? place_json("", id.guid, id.number) : port_json(topology, port);
}

}  // namespace

std::string DrainTarget::name(const Topology& topology) const {
  if (port == no_port) return topology.name(node);
  const PortIndex peer = topology.port(port).peer;
  if (peer == no_port) return topology.port_name(port);
  return fmt::format("the link from {} to {}", topology.port_name(port), topology.port_name(peer));
}

DrainTarget add_drain(const Subnet& subnet, std::string_view name, Drains& drains) {
  const Topology& topology = *subnet.topology;
  const DrainTarget target = drain_target(subnet, name);
  check_drainable(topology, target);
  if (target.port == no_port) {
    drains.switches.insert(topology.node(target.node).guid());
  } else {
    const PortId end = PortId::of(topology.port(target.port));
    const PortId other_end = PortId::of(topology.port(topology.port(target.port).peer));
    drains.links[std::min(end, other_end)] = std::max(end, other_end);
  }
  return target;
}

std::string remove_drain(const Subnet& subnet, std::string_view name, Drains& drains) {
  const Topology& topology = *subnet.topology;
  if (const auto guid = guid_in(name);
      guid && topology.find_node(*guid) == no_node && drains.switches.erase(*guid) > 0)
    return hex(*guid);
  const DrainTarget target = drain_target(subnet, name);
  bool found = false;
  if (target.port == no_port) {
    found = drains.switches.erase(topology.node(target.node).guid()) > 0;
  } else {
    for (const PortIndex end : {target.port, topology.port(target.port).peer})
      found |= end != no_port && drains.restore(PortId::of(topology.port(end)));
  }
  if (!found) {
    throw Refused("refused", fmt::format("no drain names {}; `weft status` lists those there are",
                                         target.name(topology)));
  }
  return target.name(topology);
}

std::string why_not_drained(const DryRunResult& result, const Drains& drains) {
  if (!result.view) {
    const EngineRefusal& first = result.routing.refusals.front();
    return fmt::format("{} could not route the rest: {}", first.engine, first.reason);
  }
  const SwitchGraph& graph = *result.view->routes->graph;
  const RouteQuality quality = measure_quality(*result.view->routes, 0);
  for (const auto& link : graph.links()) {
    const PortIndex port = graph.node(link.from).port(link.port);
    if (quality.routes_by_link[graph.index_of(link)] > 0 && drains.covers(graph.topology(), port)) {
      return fmt::format("hosts have no way round {}",
                         DrainTarget{graph.node_index(link.from), port}.name(graph.topology()));
    }
  }
  return {};
}

Json drains_json(const Topology& topology, const Drains& drains) {
  Json all = Json::array();
  for (const Guid guid : drains.switches) {
    const NodeIndex node = topology.find_node(guid);
    all.push_back(
        {{"node", node == no_node ? place_json("", guid, {}) : node_json(topology, node)}});
  }
  for (const auto& [end, other_end] : drains.links)
    all.push_back(
        {{"port", drained_end(topology, end)}, {"peer", drained_end(topology, other_end)}});
  return all;
}

}  // namespace weft::control
