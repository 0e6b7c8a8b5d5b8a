#pragma once

#include "core/stages/routing/general/path_search.hpp"

namespace weft::general {

/// An engine's way to route one LID. This one takes any shortest path.
class Router {
 public:
  virtual ~Router() = default;

  /// Fills `exits` with the cheapest routes that the engine allows.
  virtual void route(const Target& target, PathSearch& search, Exits exits) {
    search.run(target.home, exits, nullptr);
  }
  /// Says that routes which `route` gave are not used any more.
  virtual void discard(const Target& /*target*/, ConstExits /*exits*/) {}
  /// Says that a round over a group of LIDs begins.
  virtual void begin_round() {}
};

/// How much searching a fabric is worth. It depends on the fabric's size alone, never on a clock.
struct Effort {
  /// How often each LID is routed.
  unsigned rounds = 1;
  /// How many independent attempts are compared.
  unsigned attempts = 1;
};

Effort effort_for(const Paths& paths);

/// How often paths to different hosts share a channel, for each group of `Paths`. Less is better.
using Contention = std::vector<double>;

/// Routes the LIDs of hosts and of their switches so that few paths share a channel.
///
/// A channel's price is the number of paths to other LIDs on it, for its rate. Flows to one host
/// are limited by that host's link anyway. Each round after the first takes each LID's paths out
/// and finds the cheapest among all the rest, so contention only falls. `attempt` picks the order.
Contention balance(Paths& paths, Router& router, unsigned rounds, unsigned attempt);

/// Routes LIDs that carry next to no traffic by first ports, which keeps their turns few.
void route_unloaded(Paths& paths, Router& router, TargetRange targets);

/// Runs `attempt` on all cores for each number below `count`, and gives the one of least
/// contention.
unsigned best_attempt(unsigned count, const std::function<Contention(unsigned)>& attempt);

/// Balanced shortest paths to hosts and their switches: the best of several attempts.
Paths shortest_paths(const Paths& unrouted);

}  // namespace weft::general
