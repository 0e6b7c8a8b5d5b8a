#include "control/answers/fabric_map.hpp"

#include "core/fabric/discovery/changes.hpp"
#include "core/fabric/topology/aggregation_node.hpp"
#include "core/inspect/drawing.hpp"

namespace weft::control {

FabricMap::FabricMap(const Subnet& subnet, const Drains& drains)
    : subnet_(subnet),
      topology_(*subnet.topology),
      drained_(drains.switches),
      states_(topology_.ports().size()),
      moved_(topology_.node_limit()) {
  for (const PortIndex port : topology_.port_indices()) {
    peers_.push_back(topology_.port(port).peer);
    if (peers_.back() == no_port) continue;
    states_[port] = link_state(subnet, drains, port);
    if (states_[port] == "active" && is_narrow(topology_, port)) states_[port] = "narrow";
  }
}

void FabricMap::mark(const Topology& topology, PortIndex port, std::string_view state) {
  const PortIndex own = same_port(topology, port, topology_);
  if (own != no_port && peers_[own] != no_port) states_[own] = states_[peers_[own]] = state;
}

void FabricMap::add_losses(const FabricState& state) {
  lost_switches_ = find_lost_nodes(state);
  std::erase_if(lost_switches_, [](const LostNode& lost) { return !lost.node.is_switch; });
  for (const DownLink& link : state.down_links) {
    const std::string_view why = lost_link_state(state, link);
    const DownLink::End* cause = lost_link_cause(state, link);
    if (!why.empty() && (cause == nullptr || !cause->is_switch)) add_lost_link(link, why);
  }
}

void FabricMap::add_lost_link(const DownLink& link, std::string_view state) {
  const PortIndex a = port_of(topology_, link.ends[0]);
  const PortIndex b = port_of(topology_, link.ends[1]);
  if (a == no_port || b == no_port) {
    const PortIndex stump = std::min(a, b);
    if (topology_.node_of(stump).is_switch())
      departed_[stump] = {link.ends[a == no_port ? 0 : 1], state};
    return;
  }
  peers_[a] = b;
  peers_[b] = a;
  states_[a] = states_[b] = state;
}

/// A lost switch is drawn in the row to which the nearest ports lead, beside those that led to it.
void FabricMap::add_lost_switches(Json& switches, Json& links,
                                  std::span<const std::uint32_t> places) const {
  const auto row_of = [&](PortIndex port) -> unsigned {
    return switches[places[topology_.port(port).node]].at("tier");
  };
  for (const LostNode& lost : lost_switches_) {
    std::map<unsigned, unsigned> votes;
    for (const DownLink* link : lost.links) {
      const std::size_t own = link->ends[0].node == lost.node.node ? 0 : 1;
      const PortIndex stump = port_of(topology_, link->ends[1 - own]);
      if (stump == no_port || !topology_.node_of(stump).is_switch()) continue;
      links.push_back({{"a", places[topology_.port(stump).node]},
                       {"a_port", topology_.port(stump).number},
                       {"b", switches.size()},
                       {"b_port", link->ends[own].port},
                       {"state", lost.state}});
      const auto distance = [&](PortIndex port) {
        return joins_switches(topology_, port) ? std::max(port, stump) - std::min(port, stump)
                                               : no_port;
      };
      const PortIndex nearest = std::ranges::min(topology_.node_of(stump).ports(), {}, distance);
      ++votes[distance(nearest) == no_port ? row_of(stump) : row_of(topology_.port(nearest).peer)];
    }
    if (votes.empty()) continue;
    Json& row = switches.emplace_back(place_json(lost.node.name, lost.node.node, std::nullopt));
    row["lid"] = raw(no_lid);
    row["tier"] = std::ranges::max_element(votes, {}, [](auto vote) { return vote.second; })->first;
    row["gone"] = lost.state;
    if (lost.state == "drained") row["drained"] = true;
  }
}

void FabricMap::add_loads(const char* column, const Routes& routes, const RouteQuality& quality) {
  const SwitchGraph& graph = *routes.graph;
  auto& loads = loads_[column];
  loads.resize(peers_.size());
  for (const auto& link : graph.links()) {
    const PortIndex port =
        same_port(graph.topology(), graph.node(link.from).port(link.port), topology_);
    if (port != no_port) loads[port] = quality.routes_by_link[graph.index_of(link)];
  }
}

void FabricMap::add_moved_entries(const Routes& routes, std::span<const std::uint32_t> by_switch) {
  for (const SwitchIndex at : routes.graph->switches()) {
    const NodeIndex node = topology_.find_node(routes.graph->node(at).guid());
    if (node != no_node) moved_[node] = by_switch[at];
  }
}

/// A link's load is that of its busier direction.
Json FabricMap::link_json(PortIndex port, PortIndex peer,
                          std::span<const std::uint32_t> places) const {
  Json link{{"a", places[topology_.port(port).node]},
            {"a_port", topology_.port(port).number},
            {"b", places[topology_.port(peer).node]},
            {"b_port", topology_.port(peer).number},
            {"state", states_[port]}};
  for (const auto& [column, loads] : loads_)
    link[std::string(column)] = std::max(loads[port], loads[peer]);
  return link;
}

Json FabricMap::json() const {
  const Drawing drawing = draw(topology_);
  Json switches = Json::array();
  std::vector<std::uint32_t> places(topology_.node_limit());
  for (std::size_t tier = 0; tier < drawing.rows.size(); ++tier) {
    for (const NodeIndex node : drawing.rows[tier]) {
      places[node] = switches.size();
      Json& row = switches.emplace_back(node_json(topology_, node));
      row["lid"] = raw(subnet_.lids.of(topology_.node(node).first_port).base);
      row["tier"] = tier;
      if (moved_[node] > 0) row["moved"] = moved_[node];
      if (drained_.contains(topology_.node(node).guid())) row["drained"] = true;
    }
  }
  Json links = Json::array();
  Json hosts = Json::array();
  for (const PortIndex port : topology_.port_indices()) {
    const PortIndex peer = peers_[port];
    if (peer == no_port) continue;
    const bool to_switch = topology_.node_of(peer).is_switch();
    if (topology_.node_of(port).is_switch()) {
      if (to_switch && port < peer) links.push_back(link_json(port, peer, places));
      continue;
    }
    if (!is_host_port(topology_, port) && topology_.port(port).seen) continue;
    Json& host = hosts.emplace_back(port_json(topology_, port));
    host["lid"] = raw(subnet_.lids.of(port).base);
    host["switch"] = to_switch ? Json(places[topology_.port(peer).node]) : Json();
    host["switch_port"] = topology_.port(peer).number;
    host["state"] = states_[port];
  }
  add_lost_switches(switches, links, places);
  for (const auto& [stump, departed] : departed_) {
    const auto& [end, state] = departed;
    Json& gone = hosts.emplace_back(place_json(end.name, end.node, end.port));
    gone["lid"] = raw(no_lid);
    gone["switch"] = places[topology_.port(stump).node];
    gone["switch_port"] = topology_.port(stump).number;
    gone["state"] = state;
  }
  Json map{{"tree", drawing.is_tree}};
  map["switches"] = std::move(switches);
  map["links"] = std::move(links);
  map["hosts"] = std::move(hosts);
  return map;
}

Json map_of(const FabricState& state) {
  FabricMap map(*state.subnet, state.holds.drains);
  map.add_losses(state);
  for (const Finding& finding : state.cabling->findings) {
    const bool is_rate =
        finding.kind == Finding::Kind::slow || finding.kind == Finding::Kind::narrow;
    for (const PortIndex port : finding.links) {
      if (link_state(*state.subnet, state.holds.drains, port) == "active")
        map.mark(*state.subnet->topology, port, is_rate ? to_string(finding.kind) : "miscabled");
    }
  }
  if (state.view)
    map.add_loads("load", *state.view->routes, measure_quality(*state.view->routes, 0));
  return map.json();
}

}  // namespace weft::control
