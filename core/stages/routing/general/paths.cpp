#include "core/stages/routing/general/paths.hpp"

#include "core/stages/routing/parallel.hpp"
#include "core/stages/routing/preferences.hpp"

namespace weft::general {

using Endpoint = SwitchGraph::Endpoint;

Paths::Paths(const Network& network, const RoutingInput& input)
    : network_(&network), width_(network.size()), first_hosts_(network.size(), no_target) {
  const std::vector switches(network.switches().begin(), network.switches().end());
  for (DestinationClass& kind : classify_destinations(input, switches)) {
    std::erase_if(kind.endpoints, [](const Endpoint* endpoint) { return !endpoint->is_host(); });
    add_groups(kind.endpoints);
  }
  first_follower_ = targets_.size();
  add_switch_lids(true);
  first_bare_ = targets_.size();
  add_switch_lids(false);
  slots_.assign(targets_.size() * width_, no_slot);
}

// An application uses one LID offset at a time, so each offset is a group.
void Paths::add_groups(std::span<const Endpoint* const> hosts) {
  std::vector<TargetIndex> latest(hosts.size(), no_target);
  for (unsigned offset = 0;; ++offset) {
    const TargetIndex first = targets_.size();
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      const Endpoint& host = *hosts[i];
      if (offset >= host.lids.size()) continue;
      targets_.push_back({host.lids.base + offset, host.home, host.port, latest[i]});
      latest[i] = targets_.size() - 1;
      first_hosts_[host.home] = std::min(first_hosts_[host.home], latest[i]);
    }
    if (first == targets_.size()) return;
    groups_.emplace_back(first, TargetIndex(targets_.size()));
  }
}

void Paths::add_switch_lids(bool with_hosts) {
  for (const Endpoint& endpoint : network_->graph().endpoints()) {
    if (endpoint.is_host() || (network_->hosts(endpoint.home) != 0) != with_hosts) continue;
    for (unsigned offset = 0; offset < endpoint.lids.size(); ++offset)
      targets_.push_back({endpoint.lids.base + offset, endpoint.home, 0});
  }
}

void Paths::follow_hosts() {
  for (const TargetIndex index : followers())
    std::ranges::copy(exits(first_hosts_[targets_[index].home]), exits(index).begin());
}

void Paths::append_turns(SwitchIndex source, TargetIndex index, std::vector<Turn>& turns) const {
  const ConstExits routes = exits(index);
  for (Channel in = exit_of(*network_, routes, source); in != no_channel;) {
    const Channel out = exit_of(*network_, routes, network_->to(in));
    if (out != no_channel) turns.push_back({in, out});
    in = out;
  }
}

Lfts Paths::tables() const {
  Lfts tables(width_, network_->graph().subnet().lids.top());
  // A run of switches is about a cache line of each target's exits.
  for_each_run(width_, 64, [&](std::size_t first, std::size_t end) {
    for (TargetIndex index = 0; index < targets_.size(); ++index) {
      const Target& target = targets_[index];
      for (SwitchIndex at = first; at < end; ++at) {
        const Channel exit = exit_of(*network_, exits(index), at);
        if (exit != no_channel) tables.set(at, target.lid, network_->link(exit).port);
        if (at == target.home) tables.set(at, target.lid, target.port);
      }
    }
  });
  return tables;
}

void Flows::count(ConstExits exits) {
  constexpr std::uint32_t done = ~0U;
  loads_.clear();
  std::ranges::fill(waiting_, 0);
  for (const SwitchIndex at : network_.switches()) {
    passing_[at] = network_.senders(at);
    if (exits[at] != no_slot) ++waiting_[network_.to(network_.channel(at, exits[at]))];
  }
  for (const SwitchIndex start : network_.switches()) {
    for (SwitchIndex at = start; waiting_[at] == 0 && exits[at] != no_slot;) {
      const Channel exit = network_.channel(at, exits[at]);
      const SwitchIndex next = network_.to(exit);
      if (passing_[at] != 0) loads_.push_back({exit, passing_[at]});
      passing_[next] += passing_[at];
      waiting_[at] = done;
      --waiting_[next];
      at = next;
    }
  }
}

}  // namespace weft::general
