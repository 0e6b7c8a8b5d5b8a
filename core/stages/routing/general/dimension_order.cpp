#include "core/stages/routing/general/dimension_order.hpp"

#include <queue>

#include "core/stages/routing/general/balancer.hpp"

namespace weft::general {
namespace {

class DimensionRouter : public Router, private ExitRule {
 public:
  DimensionRouter(const Network& network, std::span<const std::uint8_t> weights)
      : network_(network), weights_(weights), neighbours_(network.size()) {}

  void route(const Target& target, PathSearch& search, Exits exits) override {
    if (home_ != target.home) aim_at(target.home);
    search.run(target.home, exits, this);
  }

 private:
  bool may_take(Channel exit, Channel /*onward*/) const override {
    return network_.to(exit) == neighbours_[network_.from(exit)] && leads_closer(exit);
  }

  std::uint64_t distance_by(Channel exit) const {
    return distances_[network_.to(exit)] + weights_[network_.graph().index_of(network_.link(exit))];
  }
  bool leads_closer(Channel exit) const {
    return distance_by(exit) == distances_[network_.from(exit)];
  }

  void aim_at(SwitchIndex home) {
    home_ = home;
    distances_.assign(network_.size(), std::numeric_limits<std::uint32_t>::max());
    distances_[home] = 0;
    using Entry = std::pair<std::uint64_t, SwitchIndex>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    for (queue.emplace(0, home); !queue.empty();) {
      const auto [distance, at] = queue.top();
      queue.pop();
      if (distance != distances_[at]) continue;
      for (const Channel exit : network_.channels(at) | std::views::reverse) {
        const SwitchIndex peer = network_.to(exit);
        if (leads_closer(exit)) neighbours_[at] = peer;
        const std::uint64_t offered = distance_by(network_.reverse(exit));
        if (offered < distances_[peer]) queue.emplace(distances_[peer] = offered, peer);
      }
    }
  }

  const Network& network_;
  std::span<const std::uint8_t> weights_;
  SwitchIndex home_ = no_switch;
  /// By switch: how far `home_` is, and the neighbour in the lowest dimension that leads there.
  std::vector<std::uint64_t> distances_;
  std::vector<SwitchIndex> neighbours_;
};

}  // namespace

void route_in_dimension_order(Paths& paths, std::span<const std::uint8_t> weights) {
  DimensionRouter router(paths.network(), weights);
  balance(paths, router, effort_for(paths).rounds, 0);
  route_unloaded(paths, router, paths.bare_switches());
}

}  // namespace weft::general
