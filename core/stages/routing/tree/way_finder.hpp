#pragma once

#include "core/stages/routing/engine.hpp"
#include "core/stages/routing/tree/tiers.hpp"

namespace weft {

/// What restricts and orders the ways through a fabric.
struct WayRule {
  Tiers tiers;
  /// By switch, all different. A way climbs and then descends, which rules out credit loops.
  /// Empty allows every turn.
  std::vector<std::uint32_t> heights;
  /// Switches with no such way take a detour along a spanning tree that grows from here.
  SwitchIndex hub = 0;
};

/// For one destination switch, the links that each other switch may forward on.
struct Ways {
  struct Choice {
    std::uint32_t link;
    SwitchIndex to;
  };

  /// The destination, and then every switch of its island after all that it may forward to.
  std::vector<SwitchIndex> order;
  /// By place in `order`, with one more for the end: where the switch's choices start.
  std::vector<std::uint32_t> starts;
  std::vector<Choice> all_choices;

  std::span<const Choice> choices(std::size_t place) const {
    return {all_choices.data() + starts[place], all_choices.data() + starts[place + 1]};
  }
};

/// Finds the cheapest ways that a rule allows. A link costs 1 unless the settings weigh it.
///
/// A switch's choices are in an order that its peers share: one link to each neighbour, by plane,
/// before any second link. So equal positions in different switches lead to the same root.
class WayFinder {
 public:
  WayFinder(const RoutingInput& input, const WayRule& rule);

  /// Replaces `ways`. Threads may call it at once.
  void find(SwitchIndex destination, Ways& ways) const;

 private:
  struct Arc {
    Ways::Choice choice;
    std::uint8_t weight;
    std::uint8_t reverse_weight;
  };
  struct Arcs {
    /// Without heights, every link counts as going down.
    std::vector<Arc> down;
    std::vector<Arc> up;
  };
  /// A neighbour in the spanning tree, with its links back.
  struct Branch {
    SwitchIndex to;
    std::vector<Ways::Choice> back;
  };
  class Search;

  void grow_tree(const SwitchGraph& graph, SwitchIndex hub);
  void add_detours(std::span<const std::uint32_t> costs, Ways& ways) const;

  std::vector<Arcs> arcs_;
  std::vector<std::vector<Branch>> branches_;
};

}  // namespace weft
