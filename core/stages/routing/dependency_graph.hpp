#pragma once

#include "core/stages/routing/link_vls.hpp"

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

  /// Records, unchecked, that packets of these SLs which took the link `in` by the map `in_map` go
  /// on by the link `out`. Threads may add to different links `in` at once, before `sort`.
  void add_turn(std::uint32_t in, std::uint32_t in_map, std::uint32_t out, SlBits sls);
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

  Id channel_count() const { return graph_->links().size() * vl_count_; }
  /// Where `next_vls_` has the VLs of the link `out` that a channel depends on.
  std::size_t cell(Id from, std::uint32_t out) const;
  template <class Visit>
  void for_each_edge(std::uint32_t in, std::uint32_t in_map, std::uint32_t out, SlBits sls,
                     Visit visit) const;
  template <class Visit>
  void for_each_next(Id from, Visit visit) const;
  template <class Visit>
  void for_each_previous(Id to, Visit visit) const;

  std::vector<Channel> find_cycle(std::span<const std::uint32_t> waiting) const;
  bool try_add(std::span<const Edge> edges);
  bool move_before(Id from, Id to);

  std::shared_ptr<const SwitchGraph> graph_;
  std::shared_ptr<const LinkVls> vls_;
  unsigned vl_count_;
  /// By channel: where its row of `next_vls_` starts, with a cell for each link that follows.
  std::vector<std::size_t> rows_;
  std::vector<std::uint16_t> next_vls_;
  /// By channel: its place in the order. Empty unless sorted.
  std::vector<std::uint32_t> places_;
  std::vector<std::uint8_t> marks_;
};

}  // namespace weft
