#include "core/stages/routing/spanning_tree.hpp"

#include "core/stages/routing/distances.hpp"

namespace weft {

Lfts route_along_spanning_tree(const SwitchGraph& graph) {
  const std::vector<Hops> depths = hops_from(graph, find_islands(graph));
  Lfts tables(graph.size(), graph.subnet().lids.top());
  std::vector<const SwitchGraph::Link*> uplinks(graph.size());
  for (const SwitchGraph::Link& link : graph.links()) {
    if (uplinks[link.from] != nullptr || depths[link.to] >= depths[link.from]) continue;
    uplinks[link.from] = &link;
    std::ranges::fill(tables.row(link.from), link.port);
  }
  for (const SwitchGraph::Endpoint& endpoint : graph.endpoints()) {
    const auto send = [&](SwitchIndex at, PortNumber port) {
      std::fill_n(tables.row(at).begin() + raw(endpoint.lids.base), endpoint.lids.size(), port);
    };
    send(endpoint.home, endpoint.port);
    for (const auto* link = uplinks[endpoint.home]; link != nullptr; link = uplinks[link->to])
      send(link->to, link->peer_port);
  }
  return tables;
}

}  // namespace weft
