#include "core/stages/routing/switch_graph.hpp"

#include <algorithm>
#include <utility>

#include "core/fabric/topology/link_speed.hpp"

namespace weft {

SwitchGraph::SwitchGraph(std::shared_ptr<const Subnet> subnet, const SwitchGraph* before,
                         const NodeSelection& changed)
    : subnet_(std::move(subnet)),
      nodes_(topology().switches().begin(), topology().switches().end()),
      switches_(topology().node_limit(), no_switch) {
  for (const SwitchIndex at : switches()) switches_[nodes_[at]] = at;
  link_by_port_.reserve(topology().ports().size());
  links_.reserve(2 * topology().cable_count());
  megabits_.reserve(links_.capacity());
  endpoints_.reserve(topology().end_ports().size());
  for (const SwitchIndex at : switches()) {
    changed.contains(nodes_[at]) ? add_ports_of(at) : copy_ports_of(at, *before);
    first_port_.push_back(link_by_port_.size());
    first_link_.push_back(links_.size());
    first_endpoint_.push_back(endpoints_.size());
  }
  for (const std::uint32_t megabits : megabits_) fastest_ = std::max(fastest_, megabits);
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
    }
  }
}

void SwitchGraph::copy_ports_of(SwitchIndex at, const SwitchGraph& before) {
  const SwitchIndex twin = before.switch_of(nodes_[at]);
  const auto append = [twin](auto& items, const auto& old, std::span<const std::uint32_t> firsts) {
    const auto first =
        items.insert(items.end(), old.begin() + firsts[twin], old.begin() + firsts[twin + 1]);
    return std::span(first, items.end());
  };
  const std::uint32_t shift = links_.size() - before.first_link(twin);
  for (std::uint32_t& link : append(link_by_port_, before.link_by_port_, before.first_port_))
    link += link == ~0U ? 0 : shift;
  for (Link& link : append(links_, before.links_, before.first_link_)) {
    link.from = at;
    link.to = switches_[before.nodes_[link.to]];
  }
  append(megabits_, before.megabits_, before.first_link_);
  for (Endpoint& each : append(endpoints_, before.endpoints_, before.first_endpoint_))
    each.home = at;
}

SwitchIndex SwitchGraph::home_of(PortIndex end_port) const {
  const PortIndex inside =
      topology().node_of(end_port).is_switch() ? end_port : subnet_->usable_peer(end_port);
  return inside == no_port ? no_switch : switches_[topology().port(inside).node];
}

}  // namespace weft
