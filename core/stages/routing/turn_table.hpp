#pragma once

#include "core/base/shared_array.hpp"
#include "core/stages/routing/graph_changes.hpp"

namespace weft {

/// A number for each turn: from one VL of a link into a switch, to a link out of that switch.
/// Copies share the turns of each switch until one of them is edited.
class TurnTable {
 public:
  using Link = SwitchGraph::Link;

  /// All zero. Threads may edit different rows at once, until it is first copied.
  TurnTable(std::shared_ptr<const SwitchGraph> graph, unsigned vl_count);
  /// The turns of `before` whose links are both still there.
  TurnTable(std::shared_ptr<const SwitchGraph> graph, const TurnTable& before,
            const GraphChanges& changes);

  /// With a cell for each link of the switch `in.to`, in their order.
  std::span<const std::uint16_t> row(const Link& in, unsigned vl = 0) const {
    return switches_[in.to].read().subspan(first_cell(in, vl), graph_->links(in.to).size());
  }
  std::span<std::uint16_t> edit_row(const Link& in, unsigned vl = 0) {
    return switches_[in.to].edit().subspan(first_cell(in, vl), graph_->links(in.to).size());
  }
  std::uint16_t at(const Link& in, unsigned vl, const Link& out) const {
    return row(in, vl)[slot_of(out)];
  }
  std::uint16_t& edit(const Link& in, unsigned vl, const Link& out) {
    return edit_row(in, vl)[slot_of(out)];
  }

  bool operator==(const TurnTable& other) const { return switches_ == other.switches_; }

 private:
  std::size_t first_cell(const Link& in, unsigned vl) const {
    return ((in.peer_port - 1U) * vl_count_ + vl) * graph_->links(in.to).size();
  }
  std::size_t slot_of(const Link& out) const {
    return graph_->index_of(out) - graph_->first_link(out.from);
  }
  SharedBlock<std::uint16_t> blank(SwitchIndex at) const;
  void carry(SwitchIndex at, const TurnTable& before, const GraphChanges& changes);

  std::shared_ptr<const SwitchGraph> graph_;
  unsigned vl_count_;
  /// By switch, and then by input port, VL and link.
  std::vector<SharedBlock<std::uint16_t>> switches_;
};

}  // namespace weft
