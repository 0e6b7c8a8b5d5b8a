#pragma once

#include "core/stages/routing/link_vls.hpp"
#include "core/stages/routing/turn_table.hpp"

namespace weft {

/// Which buffers wait for which. A channel is one VL of one link between switches, and it depends
/// on those that its packets go on to. A cycle of such dependencies is a credit loop.
///
/// Links are indices into `SwitchGraph::links()`. Each `try_` function adds all or nothing, and
/// adds nothing to a graph that has a cycle or has not been sorted.
class DependencyGraph {
 public:
  struct Channel {
    std::uint32_t link;
    Vl vl;

    bool operator==(const Channel&) const = default;
  };

  DependencyGraph(std::shared_ptr<const SwitchGraph> graph, std::shared_ptr<const LinkVls> vls);

  /// The dependencies, and their order, between the links that a later graph still has. Nothing if
  /// there is no order, or if packets on those links would take other VLs.
  std::optional<DependencyGraph> carried_to(std::shared_ptr<const SwitchGraph> graph,
                                            std::shared_ptr<const LinkVls> vls,
                                            const GraphChanges& changes) const;
  const LinkVls& vls() const { return *vls_; }
  /// For each channel and next link: bit n if it depends on VL n there.
  const TurnTable& next_vls() const { return next_vls_; }

  /// Records, unchecked, that packets of these SLs which took the link `in` by the map `in_map` go
  /// on by the link `out`. Threads may add to different links `in` at once, before `sort`.
  /// After that, it returns false if the graph must be sorted again.
  bool add_turn(std::uint32_t in, std::uint32_t in_map, std::uint32_t out, SlBits sls);
  /// Records that no packet goes from the link `in` to the link `out` any more.
  void remove_turn(std::uint32_t in, std::uint32_t out);
  /// Orders the channels so that every dependency points forward, or else returns a short cycle.
  std::vector<Channel> sort();
  bool acyclic() const { return !places_.empty() || channel_count() == 0; }

  /// Whether some route already goes from the link `in` to the link `out`.
  bool has_turn(std::uint32_t in, std::uint32_t out) const;
  /// Lets packets of these SLs go from the link `in` to the link `out`, unless that closes a loop.
  bool try_add_turn(std::uint32_t in, std::uint32_t out, SlBits sls = every_sl);
  /// Lets the end ports of `members` send through a multicast tree, unless that closes a loop.
  bool try_add_tree(const MulticastLinks& links, std::span<const SwitchIndex> members, Sl sl);

 private:
  /// A channel's link times the number of VLs, plus its VL.
  using Id = std::uint32_t;
  using Edge = std::pair<Id, Id>;

  DependencyGraph(std::shared_ptr<const SwitchGraph> graph, std::shared_ptr<const LinkVls> vls,
                  TurnTable next_vls);

  Id channel_count() const { return graph_->links().size() * vl_count_; }
  const SwitchGraph::Link& link_of(Id channel) const {
    return graph_->links()[channel / vl_count_];
  }
  bool has_edge(Id from, Id to) const;
  void flip_edge(Id from, Id to);
  template <class Visit>
  void for_each_edge(std::uint32_t in, std::uint32_t in_map, std::uint32_t out, SlBits sls,
                     Visit visit) const;
  template <class Visit>
  void for_each_next(Id from, Visit visit) const;
  template <class Visit>
  void for_each_previous(Id to, Visit visit) const;

  std::vector<Channel> find_cycle(std::span<const std::uint32_t> waiting) const;
  void list_edges(std::uint32_t in, std::uint32_t in_map, std::uint32_t out, SlBits sls,
                  std::vector<Edge>& edges) const;
  bool try_add(std::span<const Edge> edges);
  bool move_before(Id from, Id to);

  std::shared_ptr<const SwitchGraph> graph_;
  std::shared_ptr<const LinkVls> vls_;
  unsigned vl_count_;
  TurnTable next_vls_;
  /// By channel: its place in the order. Empty unless sorted.
  std::vector<std::uint32_t> places_;
  std::vector<std::uint8_t> marks_;
};

}  // namespace weft
