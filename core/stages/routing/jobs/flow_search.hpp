#pragma once

#include <functional>

#include "core/stages/routing/jobs/turn_guard.hpp"
#include "core/stages/routing/tree/tiers.hpp"

namespace weft {

/// Finds the cheapest of the shortest paths that a flow can safely be given.
///
/// It searches from both ends, which in a tree of three tiers looks at a twentieth of the links
/// that a search from one end would. In a tree a path may take any turn that keeps to up and then
/// down. All other turns must be those of plain routes, so that repairs and multicast keep their
/// room.
class FlowSearch {
 public:
  /// What a link costs the flow. Infinity bars it.
  using Price = std::function<double(std::uint32_t link)>;

  /// The routes outlive it.
  FlowSearch(const Routes& plain, const Proof& proof);

  /// By switch. All are 0 unless the fabric is a tree.
  const Tiers& tiers() const { return tiers_; }
  /// The links that it has looked at so far.
  std::uint64_t effort() const { return effort_; }

  /// Forgets the paths that were to be kept.
  void begin() { ++round_; }
  /// A switch has one entry for a LID, so a path that meets another to the same LID must follow it.
  void keep(const LinkPath& path);
  /// A path that is proven, and no longer than the flow's own.
  std::optional<LinkPath> find(const JobFlow& flow, const Price& price);

 private:
  static constexpr std::uint32_t no_link = ~0U;

  /// The best way between a switch and one end.
  struct Label {
    std::uint32_t search = 0;
    std::uint32_t hops = 0;
    /// The link by which that way enters or leaves the switch.
    std::uint32_t link = no_link;
    double price = 0;
  };
  struct Side {
    std::vector<Label> labels;
    std::vector<SwitchIndex> front;
    std::uint32_t hops = 0;
  };
  struct Kept {
    std::uint32_t round = 0;
    std::uint32_t exit = no_link;
  };

  bool may_take(std::uint32_t link) const;
  bool may_turn(std::uint32_t in, std::uint32_t out) const;
  void advance(Side& side, const Price& price);
  std::optional<LinkPath> cheapest(const JobFlow& flow, const Price& price);
  LinkPath path_through(SwitchIndex middle) const;

  const Routes& plain_;
  const SwitchGraph& graph_;
  TurnGuard guard_;
  Tiers tiers_;
  bool is_tree_ = false;
  /// By link.
  std::vector<std::uint32_t> reverses_;
  std::vector<bool> is_active_;
  /// By switch.
  std::vector<Kept> kept_;
  Side forward_;
  Side backward_;
  std::vector<SwitchIndex> next_;
  std::uint32_t round_ = 1;
  std::uint32_t search_ = 0;
  std::uint64_t effort_ = 0;
};

/// Whether a link carries data.
bool is_active(const SwitchGraph& graph, const SwitchGraph::Link& link);

}  // namespace weft
