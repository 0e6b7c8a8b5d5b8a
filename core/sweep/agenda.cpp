#include "core/sweep/agenda.hpp"

namespace weft {
namespace {

/// The audit covers any fabric in this many periodic sweeps, and a small one sooner.
constexpr std::size_t longest_audit = 1000;

}  // namespace

std::string_view to_string(Trigger trigger) {
  constexpr std::array<std::string_view, 10> names{"start", "reload",     "command", "trap",
                                                   "retry", "partitions", "release", "rebalance",
                                                   "watch", "timer"};
  return names[raw(trigger)];
}

ExplorationScope& Agenda::add(Trigger trigger, Instant due) {
  Item& item = items_.try_emplace(trigger, Item{due, due}).first->second;
  item.due = std::min(item.due, due);
  return item.scope;
}

void Agenda::postpone(Trigger trigger, Instant due, Duration longest) {
  Item& item = items_.try_emplace(trigger, Item{due, due}).first->second;
  item.due = std::min(due, item.first_due + longest);
}

std::optional<Instant> Agenda::next_due() const {
  if (items_.empty()) return std::nullopt;
  return std::ranges::min(items_ | std::views::values | std::views::transform(&Item::due));
}

std::optional<SweepOrder> Agenda::take(Instant now) {
  SweepOrder order;
  std::erase_if(items_, [&](const auto& each) {
    if (each.second.due > now) return false;
    order.scope.merge(each.second.scope);
    order.triggers.insert(each.first);
    return true;
  });
  return order.triggers.empty() ? std::nullopt : std::optional(std::move(order));
}

Duration Backoff::next(std::size_t left) {
  fruitless_ = left < fewest_ ? 0 : fruitless_ + 1;
  fewest_ = std::min(fewest_, left);
  return std::min<Duration>(shortest * (1U << std::min(fruitless_, 16U)), longest);
}

std::vector<NodeIndex> next_to_audit(const Topology& topology, Guid& last) {
  std::vector<NodeIndex> switches(topology.switches().begin(), topology.switches().end());
  if (switches.empty()) return {topology.node_indices().begin(), topology.node_indices().end()};
  const auto guid_of = [&](NodeIndex node) { return topology.node(node).guid(); };
  std::ranges::rotate(switches, std::ranges::upper_bound(switches, last, {}, guid_of));
  switches.resize((switches.size() + longest_audit - 1) / longest_audit);
  last = guid_of(switches.back());

  std::vector<NodeIndex> picked = switches;
  for (const NodeIndex node : switches) {
    for (const PortIndex port : topology.node(node).ports()) {
      const PortIndex peer = topology.port(port).peer;
      if (peer != no_port && !topology.node_of(peer).is_switch())
        picked.push_back(topology.port(peer).node);
    }
  }
  return picked;
}

}  // namespace weft
