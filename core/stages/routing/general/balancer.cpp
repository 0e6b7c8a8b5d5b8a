#include "core/stages/routing/general/balancer.hpp"

#include <random>

#include "core/stages/routing/parallel.hpp"

namespace weft::general {
namespace {

/// On the fastest link, a path costs this much in its own group, and 1 in the next, where it only
/// breaks ties.
constexpr Price path_price = 4096;
constexpr Price cost_price = path_price / SwitchGraph::least_cost;
/// More than all paths of a subnet cost together.
constexpr Price sibling_price = Price{1} << 44;
/// Each of a port's LIDs stays off the links of this many below it.
constexpr unsigned siblings_avoided = 7;

double cost_of(const Flows& flows, PathSearch& search) {
  double sum = 0;
  for (const auto& [channel, count] : flows.loads()) sum += double(search.price(channel)) * count;
  return sum;
}

class Balancer {
 public:
  Balancer(Paths& paths, Router& router)
      : paths_(paths),
        router_(router),
        search_(paths.network()),
        old_flows_(paths.network()),
        new_flows_(paths.network()),
        candidate_(paths.network().size()) {}

  /// Gives the group's contention.
  double balance_group(std::span<const TargetIndex> order, unsigned rounds) {
    for (Price& price : search_.prices()) price /= path_price;
    const Network& network = paths_.network();
    for (Channel channel = 0; channel < network.channel_count(); ++channel)
      search_.price(channel) += network.slowness(channel) * cost_price;
    double contention = 0;
    router_.begin_round();
    for (const TargetIndex index : order) contention += route(index);
    for (unsigned round = 1; round < rounds; ++round) {
      router_.begin_round();
      double gain = 0;
      for (const TargetIndex index : order) gain += reroute(index);
      contention -= gain;
      if (gain == 0) break;
    }
    return contention;
  }

 private:
  /// Gives the cost of the routes.
  double route(TargetIndex index) {
    charge_siblings(index, sibling_price);
    router_.route(paths_.target(index), search_, paths_.exits(index));
    new_flows_.count(paths_.exits(index));
    const double cost = cost_of(new_flows_, search_);
    charge_siblings(index, -sibling_price);
    charge(new_flows_, cost_price);
    return cost;
  }

  /// Gives what was saved. Under an engine's limits the new routes may be the worse ones.
  double reroute(TargetIndex index) {
    const Exits exits = paths_.exits(index);
    old_flows_.count(exits);
    charge(old_flows_, -cost_price);
    charge_siblings(index, sibling_price);
    router_.route(paths_.target(index), search_, candidate_);
    new_flows_.count(candidate_);
    const double gain = cost_of(old_flows_, search_) - cost_of(new_flows_, search_);
    charge_siblings(index, -sibling_price);
    if (gain >= 0) std::ranges::swap_ranges(exits, candidate_);
    router_.discard(paths_.target(index), candidate_);
    charge(gain >= 0 ? new_flows_ : old_flows_, cost_price);
    return std::max(gain, 0.0);
  }

  void charge(const Flows& flows, Price each) {
    for (const auto& [channel, count] : flows.loads())
      search_.price(channel) += count * each * paths_.network().cost(channel);
  }

  void charge_siblings(TargetIndex index, Price amount) {
    for (unsigned count = 0; count < siblings_avoided; ++count) {
      index = paths_.target(index).sibling;
      if (index == no_target) return;
      for (const SwitchIndex at : paths_.network().switches()) {
        const Channel exit = exit_of(paths_.network(), paths_.exits(index), at);
        if (exit != no_channel) search_.price(exit) += amount;
      }
    }
  }

  Paths& paths_;
  Router& router_;
  PathSearch search_;
  Flows old_flows_;
  Flows new_flows_;
  std::vector<Slot> candidate_;
};

/// Attempt 0 goes switch by switch. The others shuffle, the same way with every C++ library.
std::vector<TargetIndex> order_of(TargetRange group, unsigned attempt) {
  std::vector<TargetIndex> order(group.begin(), group.end());
  std::mt19937 random(attempt);
  for (std::size_t left = order.size(); attempt != 0 && left > 1; --left)
    std::swap(order[left - 1], order[random() % left]);
  return order;
}

}  // namespace

Effort effort_for(const Paths& paths) {
  // The channels that may be visited for refinement: about a fifth of a second's worth.
  constexpr std::size_t budget = 64'000'000;
  const Network& network = paths.network();
  const std::size_t round = paths.targets().size() * (network.channel_count() + 8 * network.size());
  const std::size_t affordable = budget / std::max<std::size_t>(round, 1);
  const unsigned rounds = std::clamp<std::size_t>(affordable, 2, 6);
  return {rounds, unsigned(std::clamp<std::size_t>(affordable / rounds, 1, 8))};
}

Contention balance(Paths& paths, Router& router, unsigned rounds, unsigned attempt) {
  Balancer balancer(paths, router);
  Contention contention;
  for (const TargetRange group : paths.groups())
    contention.push_back(balancer.balance_group(order_of(group, attempt), rounds));
  paths.follow_hosts();
  return contention;
}

void route_unloaded(Paths& paths, Router& router, TargetRange targets) {
  PathSearch search(paths.network());
  router.begin_round();
  for (const TargetIndex index : targets)
    router.route(paths.target(index), search, paths.exits(index));
}

unsigned best_attempt(unsigned count, const std::function<Contention(unsigned)>& attempt) {
  std::vector<Contention> results(count);
  for_each_run(count, 1, [&](std::size_t first, std::size_t end) {
    for (unsigned number = first; number < end; ++number) results[number] = attempt(number);
  });
  return std::ranges::min_element(results) - results.begin();
}

Paths shortest_paths(const Paths& unrouted) {
  const Effort effort = effort_for(unrouted);
  std::vector<Paths> attempts(effort.attempts, unrouted);
  return std::move(attempts[best_attempt(effort.attempts, [&](unsigned attempt) {
    Router router;
    return balance(attempts[attempt], router, effort.rounds, attempt);
  })]);
}

}  // namespace weft::general
