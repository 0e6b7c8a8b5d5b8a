#pragma once

#include "core/stages/routing/switch_graph.hpp"

namespace weft {

/// The same switch in another graph, or `no_switch`.
SwitchIndex find_switch(const SwitchGraph& graph, Guid guid);

/// Which switches and links two graphs have in common.
class GraphChanges {
 public:
  static constexpr std::uint32_t no_link = ~0U;

  GraphChanges(const SwitchGraph& before, const SwitchGraph& after);

  /// Whether both are known to have the same switches and links, at the same indices and rates.
  bool are_none() const { return are_none_; }
  /// The same switch in the other graph, or `no_switch`.
  SwitchIndex earlier(SwitchIndex at) const { return are_none_ ? at : earlier_[at]; }
  SwitchIndex later(SwitchIndex at) const { return are_none_ ? at : later_[at]; }
  /// The index of the same link in the earlier graph, or `no_link`.
  std::uint32_t earlier_link(std::uint32_t link) const {
    return are_none_ ? link : earlier_links_[link];
  }
  /// Whether a switch of the later graph has gained or lost a link.
  bool is_rewired(SwitchIndex at) const { return !are_none_ && rewired_[at]; }
  /// The ports of such a switch whose earlier link is gone.
  std::span<const PortNumber> lost_ports(SwitchIndex at) const {
    return is_rewired(at) ? lost_ports_[at] : std::span<const PortNumber>();
  }
  /// Whether one of those has another link now.
  bool moves_a_cable() const { return moves_a_cable_; }

 private:
  bool are_none_;
  std::vector<SwitchIndex> earlier_;
  std::vector<SwitchIndex> later_;
  std::vector<std::uint32_t> earlier_links_;
  std::vector<bool> rewired_;
  std::vector<std::vector<PortNumber>> lost_ports_;
  bool moves_a_cable_ = false;
};

}  // namespace weft
