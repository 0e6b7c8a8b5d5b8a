#include "core/stages/routing/graph_changes.hpp"

namespace weft {

SwitchIndex find_switch(const SwitchGraph& graph, Guid guid) {
  const NodeIndex node = graph.topology().find_node(guid);
  return node == no_node ? no_switch : graph.switch_of(node);
}

GraphChanges::GraphChanges(const SwitchGraph& before, const SwitchGraph& after)
    : later_(before.size(), no_switch),
      earlier_links_(after.links().size(), no_link),
      rewired_(after.size(), true),
      lost_ports_(after.size()) {
  for (const SwitchIndex at : after.switches()) {
    SwitchIndex twin = find_switch(before, after.node(at).guid());
    if (twin != no_switch && before.node(twin).info.port_count != after.node(at).info.port_count)
      twin = no_switch;
    earlier_.push_back(twin);
    if (twin != no_switch) later_[twin] = at;
  }
  for (const SwitchIndex at : after.switches()) {
    if (earlier_[at] == no_switch) continue;
    std::size_t kept = 0;
    for (const auto& was : before.links(earlier_[at])) {
      const auto* link = after.link_at(at, was.port);
      if (link != nullptr && link->to == later_[was.to] && link->peer_port == was.peer_port) {
        earlier_links_[after.index_of(*link)] = before.index_of(was);
        ++kept;
      } else {
        lost_ports_[at].push_back(was.port);
        moves_a_cable_ |= link != nullptr;
      }
    }
    rewired_[at] = !lost_ports_[at].empty() || kept != after.links(at).size();
  }
}

}  // namespace weft
