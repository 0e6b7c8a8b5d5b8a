#include "core/stages/routing/graph_changes.hpp"

#include <algorithm>
#include <numeric>

namespace weft {

SwitchIndex find_switch(const SwitchGraph& graph, Guid guid) {
  const NodeIndex node = graph.topology().find_node(guid);
  return node == no_node ? no_switch : graph.switch_of(node);
}

GraphChanges::GraphChanges(const SwitchGraph& before, const SwitchGraph& after)
    : are_none_(after.shares_links_with(before)) {
  if (are_none_) return;
  later_.assign(before.size(), no_switch);
  earlier_links_.assign(after.links().size(), no_link);
  rewired_.assign(after.size(), true);
  lost_ports_.resize(after.size());
  const TopologyDifference difference(before.topology().revisions(), after.topology());
  bool keeps_indices = before.size() == after.size();
  for (const SwitchIndex at : after.switches()) {
    const NodeIndex node = difference.earlier(after.node_index(at));
    const SwitchIndex twin = node == no_node ? no_switch : before.switch_of(node);
    earlier_.push_back(twin);
    if (twin != no_switch) later_[twin] = at;
    keeps_indices &= twin == at;
  }
  for (const SwitchIndex at : after.switches()) {
    if (earlier_[at] == no_switch) continue;
    if (keeps_indices && std::ranges::equal(before.links(at), after.links(at))) {
      const auto first = earlier_links_.begin() + after.first_link(at);
      std::iota(first, first + std::ssize(after.links(at)), before.first_link(at));
      rewired_[at] = false;
      continue;
    }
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
