#include "core/stages/routing/switch_graph.hpp"

#include "core/fabric/topology/link_speed.hpp"

namespace weft {

SwitchGraph::SwitchGraph(std::shared_ptr<const Subnet> subnet)
    : subnet_(std::move(subnet)), switches_(topology().nodes().size(), no_switch) {
  for (const NodeIndex index : topology().node_indices()) {
    if (!topology().node(index).is_switch()) continue;
    switches_[index] = nodes_.size();
    nodes_.push_back(index);
  }
  for (const SwitchIndex at : switches()) add_ports_of(at);
}

void SwitchGraph::add_ports_of(SwitchIndex at) {
  for (const PortIndex index : node(at).ports()) {
    link_by_port_.push_back(~0U);
    const PortNumber number = topology().port(index).number;
    const PortIndex far = number == 0 ? index : subnet_->usable_peer(index);
    if (far == no_port) continue;
    const Port& peer = topology().port(far);
    if (subnet_->lids.of(far).assigned()) {
      endpoints_.push_back({far, at, subnet_->lids.of(far), number});
    } else if (const SwitchIndex to = switches_[peer.node]; to != no_switch && to != at) {
      link_by_port_.back() = links_.size();
      links_.push_back({at, to, number, peer.number});
      megabits_.push_back(active_speed(topology(), index).megabits());
      fastest_ = std::max(fastest_, megabits_.back());
    }
  }
  first_port_.push_back(link_by_port_.size());
  first_link_.push_back(links_.size());
  first_endpoint_.push_back(endpoints_.size());
}

SwitchIndex SwitchGraph::home_of(PortIndex end_port) const {
  const PortIndex inside =
      topology().node_of(end_port).is_switch() ? end_port : subnet_->usable_peer(end_port);
  return inside == no_port ? no_switch : switches_[topology().port(inside).node];
}

}  // namespace weft
