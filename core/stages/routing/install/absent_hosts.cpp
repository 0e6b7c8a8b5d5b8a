#include "core/stages/routing/install/absent_hosts.hpp"

namespace weft {

std::shared_ptr<const SwitchGraph> graph_after(const SwitchGraph& before, SwitchGraph plain) {
  const auto graph = std::make_shared<SwitchGraph>(std::move(plain));
  const LidMap& lids = graph->subnet().lids;
  const auto are_free = [&](LidRange range) {
    for (Lid lid = range.base; lid <= range.last(); lid = lid + 1) {
      if (lids.owner(lid) != no_port) return false;
    }
    return range.last() <= lids.top();
  };
  std::vector<SwitchGraph::Endpoint> absent;
  for (const auto hosts : {before.endpoints(), before.absent()}) {
    for (const SwitchGraph::Endpoint& host : hosts) {
      if (!host.is_host() || !are_free(host.lids)) continue;
      const SwitchIndex home = find_switch(*graph, before.node(host.home).guid());
      if (home != no_switch) absent.push_back({no_port, home, host.lids, host.port});
    }
  }
  graph->set_absent(std::move(absent));
  return graph;
}

std::optional<Lfts> tables_after_reboots(const Routes& old, const SwitchGraph& graph) {
  const Lid top = graph.subnet().lids.top();
  if (!graph.shares_links_with(*old.graph) || top != old.tables.top()) return std::nullopt;
  Lfts tables = old.tables;
  for (Lid lid{1}; lid <= top; lid = lid + 1) {
    const auto* was = old.graph->destination(lid);
    const auto* now = graph.destination(lid);
    if (was == nullptr && now == nullptr) continue;
    if (was == nullptr || now == nullptr || was->home != now->home) return std::nullopt;
    if (was->entry() != now->entry()) tables.set(now->home, lid, now->entry());
  }
  return tables;
}

std::shared_ptr<const SwitchGraph> graph_as_found(SwitchGraph graph, const OldTable& found) {
  std::vector<std::span<const PortNumber>> tables;
  for (const SwitchIndex at : graph.switches()) tables.push_back(found(graph.node(at).guid()));
  const auto only_end_of = [&](Lid lid) {
    SwitchIndex end = no_switch;
    for (const SwitchIndex at : graph.switches()) {
      if (raw(lid) < tables[at].size() && graph.link_at(at, tables[at][raw(lid)]) != nullptr)
        continue;
      if (std::exchange(end, at) != no_switch) return no_switch;
    }
    return end;
  };
  const LidMap& lids = graph.subnet().lids;
  std::vector<SwitchGraph::Endpoint> absent;
  for (Lid lid{1}; lid < lids.top() && graph.size() > 1; lid = lid + 1) {
    const SwitchIndex home = lids.owner(lid) == no_port ? only_end_of(lid) : no_switch;
    if (home != no_switch) absent.push_back({no_port, home, {lid, 0}, no_route});
  }
  graph.set_absent(std::move(absent));
  return std::make_shared<const SwitchGraph>(std::move(graph));
}

}  // namespace weft
