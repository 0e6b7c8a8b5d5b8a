#pragma once

#include "core/stages/routing/general/paths.hpp"

namespace weft::general {

/// What it costs to send one flow over a channel.
using Price = std::uint64_t;

/// An engine's limits on the routes to one LID.
class ExitRule {
 public:
  virtual ~ExitRule() = default;

  /// Whether `take` may succeed. `onward` is the next switch's exit, or `no_channel` at the end.
  virtual bool may_take(Channel exit, Channel onward) const = 0;
  /// Commits a switch to this exit, if that is allowed.
  virtual bool take(Channel exit, Channel onward) { return may_take(exit, onward); }
};

/// Finds the routes to one switch: the fewest hops, then the lowest price, then the first port.
///
/// This is Dijkstra's search with a hop dearer than any load, which makes it breadth-first and
/// spares the heap.
class PathSearch {
 public:
  explicit PathSearch(const Network& network);

  Price& price(Channel channel) { return prices_[network_->reverse(channel)]; }
  std::span<Price> prices() { return prices_; }

  /// Fills `exits` and counts the switches reached, `home` included. `rule` may be null.
  std::size_t run(SwitchIndex home, Exits exits, ExitRule* rule);

 private:
  /// The price of a switch's whole path, above the slot that it starts with plus 1.
  using Offer = std::uint64_t;

  /// Lets `order_[begin, end)` make offers to their neighbours, and queues those that are new.
  std::size_t make_offers(std::size_t begin, std::size_t end);
  /// The best offer from switches at `depth` that the rule accepts, or none.
  Offer negotiate(SwitchIndex at, std::uint32_t depth, ConstExits exits, ExitRule& rule);

  const Network* network_;
  /// By reverse channel, which is the order in which the search reads them.
  std::vector<Price> prices_;
  std::vector<Offer> offers_;
  std::vector<Price> totals_;
  std::vector<std::uint32_t> depths_;
  std::vector<SwitchIndex> order_;
  std::vector<Offer> other_offers_;
};

}  // namespace weft::general
