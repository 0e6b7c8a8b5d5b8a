#include "core/stages/routing/switch_graph.hpp"

#include <algorithm>
#include <utility>

#include "core/fabric/topology/link_speed.hpp"
#include "core/stages/routing/distances.hpp"

namespace weft {

struct SwitchGraph::LinkLists {
  std::vector<Link> links;
  std::vector<std::uint32_t> megabits;
  std::vector<std::uint32_t> first_link{0};
  std::vector<std::uint32_t> first_port{0};
  std::vector<std::uint32_t> link_by_port;

  void end_switch() {
    first_port.push_back(link_by_port.size());
    first_link.push_back(links.size());
  }
};

SwitchGraph::SwitchGraph(std::shared_ptr<const Subnet> subnet, const SwitchGraph* before,
                         const NodeSelection& changed)
    : subnet_(std::move(subnet)) {
  number_switches(before);
  const bool shares_links = before != nullptr && has_links_of(*before, changed);
  LinkLists lists;
  if (!shares_links) {
    lists.link_by_port.reserve(topology().ports().size());
    lists.links.reserve(2 * topology().cable_count());
    lists.megabits.reserve(lists.links.capacity());
  }
  endpoints_.reserve(topology().end_ports().size());
  for (const SwitchIndex at : switches()) {
    if (changed.contains(node_index(at))) {
      read_ports_of(at, lists, endpoints_);
    } else {
      if (!shares_links) copy_links_of(at, *before, lists);
      for (const Endpoint& each : before->endpoints(before->switch_of(node_index(at))))
        endpoints_.emplace_back(each).home = at;
    }
    first_endpoint_.push_back(endpoints_.size());
  }
  if (shares_links) {
    trunks_ = before->trunks_;
  } else {
    keep(std::move(lists));
  }
  destinations_.assign(raw(subnet_->lids.top()) + 1U, ~0U);
  enter_destinations(endpoints_, 0);
}

void SwitchGraph::number_switches(const SwitchGraph* before) {
  const auto nodes = topology().switches();
  if (before != nullptr && std::ranges::equal(nodes, before->trunks_.nodes.read())) {
    trunks_.nodes = before->trunks_.nodes;
    trunks_.switches = before->trunks_.switches;
    return;
  }
  trunks_.nodes = SharedBlock(std::vector(nodes.begin(), nodes.end()));
  trunks_.switches = {topology().node_limit(), no_switch};
  for (const SwitchIndex at : switches()) trunks_.switches.edit()[nodes[at]] = at;
}

bool SwitchGraph::has_links_of(const SwitchGraph& before, const NodeSelection& changed) const {
  const auto is_as_before = [&](NodeIndex node) {
    const SwitchIndex at = switch_of(node);
    if (at == no_switch) return true;
    LinkLists own;
    std::vector<Endpoint> unused;
    read_ports_of(at, own, unused);
    const auto rates = before.trunks_.megabits.read().subspan(before.first_link(at));
    return std::ranges::equal(own.links, before.links(at)) &&
           std::ranges::equal(own.megabits, rates.first(own.links.size()));
  };
  return trunks_.nodes.shares_with(before.trunks_.nodes) &&
         std::ranges::all_of(changed.nodes(topology()), is_as_before);
}

void SwitchGraph::keep(LinkLists lists) {
  for (const std::uint32_t megabits : lists.megabits)
    trunks_.fastest = std::max(trunks_.fastest, megabits);
  trunks_.links = SharedBlock(std::move(lists.links));
  trunks_.megabits = SharedBlock(std::move(lists.megabits));
  trunks_.first_link = SharedBlock(std::move(lists.first_link));
  trunks_.first_port = SharedBlock(std::move(lists.first_port));
  trunks_.link_by_port = SharedBlock(std::move(lists.link_by_port));
  trunks_.is_connected =
      std::ranges::all_of(find_islands(*this), [](SwitchIndex lowest) { return lowest == 0; });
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

void SwitchGraph::read_ports_of(SwitchIndex at, LinkLists& lists,
                                std::vector<Endpoint>& endpoints) const {
  // Each far end misses the cache, and this way the misses overlap.
  for (const PortIndex index : node(at).ports()) {
    if (const PortIndex far = topology().port(index).peer; far != no_port)
      __builtin_prefetch(&topology().port(far));
  }
  const PortInfo* last_link = nullptr;
  for (const PortIndex index : node(at).ports()) {
    lists.link_by_port.push_back(~0U);
    const PortNumber number = topology().port(index).number;
    const PortIndex far = number == 0 ? index : subnet_->usable_peer(index);
    if (far == no_port) continue;
    const Port& peer = topology().port(far);
    if (subnet_->lids.of(far).assigned()) {
      endpoints.push_back({far, at, subnet_->lids.of(far), number});
    } else if (const SwitchIndex to = switch_of(peer.node); to != no_switch && to != at) {
      lists.link_by_port.back() = lists.links.size();
      lists.links.push_back({at, to, number, peer.number});
      const PortInfo& info = topology().port(index).info;
      const PortInfo* before = std::exchange(last_link, &info);
      lists.megabits.push_back(before != nullptr && same_rate(*before, info)
                                   ? lists.megabits.back()
                                   : active_speed(topology(), index).megabits());
    }
  }
  lists.end_switch();
}

void SwitchGraph::copy_links_of(SwitchIndex at, const SwitchGraph& before, LinkLists& lists) const {
  const Trunks& old = before.trunks_;
  const SwitchIndex twin = before.switch_of(node_index(at));
  const auto append = [twin](auto& items, const auto& all, const auto& firsts) {
    const auto own = all.read().subspan(firsts[twin], firsts[twin + 1] - firsts[twin]);
    const auto first = items.insert(items.end(), own.begin(), own.end());
    return std::span(first, items.end());
  };
  const std::uint32_t shift = lists.links.size() - before.first_link(twin);
  for (std::uint32_t& link : append(lists.link_by_port, old.link_by_port, old.first_port))
    link += link == ~0U ? 0 : shift;
  for (Link& link : append(lists.links, old.links, old.first_link)) {
    link.from = at;
    link.to = switch_of(old.nodes[link.to]);
  }
  append(lists.megabits, old.megabits, old.first_link);
  lists.end_switch();
}

SwitchIndex SwitchGraph::home_of(PortIndex end_port) const {
  const PortIndex inside =
      topology().node_of(end_port).is_switch() ? end_port : subnet_->usable_peer(end_port);
  return inside == no_port ? no_switch : switch_of(topology().port(inside).node);
}

}  // namespace weft
