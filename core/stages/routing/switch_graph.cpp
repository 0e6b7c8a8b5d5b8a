#include "core/stages/routing/switch_graph.hpp"

#include <algorithm>
#include <utility>

#include "core/fabric/topology/link_speed.hpp"

namespace weft {

SwitchGraph::SwitchGraph(std::shared_ptr<const Subnet> subnet)
    : subnet_(std::move(subnet)), switches_(topology().nodes().size(), no_switch) {
  for (const NodeIndex index : topology().node_indices()) {
    if (!topology().node(index).is_switch()) continue;
    switches_[index] = nodes_.size();
    nodes_.push_back(index);
  }
  link_by_port_.reserve(topology().ports().size());
  links_.reserve(topology().ports().size());
  megabits_.reserve(topology().ports().size());
  for (const SwitchIndex at : switches()) add_ports_of(at);
  destinations_.assign(raw(subnet_->lids.top()) + 1U, ~0U);
  enter_destinations(endpoints_, 0);
}

void SwitchGraph::enter_destinations(std::span<const Endpoint> list, std::uint32_t first_index) {
  for (const Endpoint& each : list)
    std::fill_n(destinations_.begin() + raw(each.lids.base), each.lids.size(), first_index++);
}

std::span<const SwitchGraph::Endpoint> SwitchGraph::absent(SwitchIndex home) const {
  const auto found = std::ranges::equal_range(absent_, home, {}, &Endpoint::home);
  return {found.begin(), found.end()};
}

void SwitchGraph::set_absent(std::vector<Endpoint> hosts) {
  absent_ = std::move(hosts);
  std::ranges::stable_sort(absent_, {}, &Endpoint::home);
  enter_destinations(absent_, endpoints_.size());
}

void SwitchGraph::add_ports_of(SwitchIndex at) {
  // Each far end misses the cache, and this way the misses overlap.
  for (const PortIndex index : node(at).ports()) {
    if (const PortIndex far = topology().port(index).peer; far != no_port)
      __builtin_prefetch(&topology().port(far));
  }
  const PortInfo* last_link = nullptr;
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
      const PortInfo& info = topology().port(index).info;
      const PortInfo* before = std::exchange(last_link, &info);
      megabits_.push_back(before != nullptr && same_rate(*before, info)
                              ? megabits_.back()
                              : active_speed(topology(), index).megabits());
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
