#pragma once

#include "core/stages/routing/distances.hpp"

namespace weft {

/// What forwarding tables do with one LID, seen from every switch at once.
class RouteTree {
 public:
  RouteTree(const SwitchGraph& graph, const Lfts& tables);

  /// Follows the routes to one of an endpoint's LIDs, and forgets the previous ones.
  void trace(const SwitchGraph::Endpoint& destination, Lid lid);

  /// Every switch, each after the one that it forwards to unless they are on a forwarding loop.
  std::span<const SwitchIndex> nearest_first() const { return order_; }
  /// The link that a switch forwards on; null where the route ends, rightly or not.
  const SwitchGraph::Link* exit(SwitchIndex at) const { return exits_[at]; }
  /// The links from a switch to the destination's, or `no_way` if packets do not arrive.
  Hops hops(SwitchIndex at) const { return hops_[at]; }

 private:
  const SwitchGraph& graph_;
  const Lfts& tables_;
  std::vector<const SwitchGraph::Link*> exits_;
  std::vector<Hops> hops_;
  std::vector<std::uint8_t> seen_;
  std::vector<SwitchIndex> order_;
};

}  // namespace weft
