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

  /// The same switch in the other graph, or `no_switch`.
  SwitchIndex earlier(SwitchIndex at) const { return earlier_[at]; }
  SwitchIndex later(SwitchIndex at) const { return later_[at]; }
  /// The index of the same link in the earlier graph, or `no_link`.
  std::uint32_t earlier_link(std::uint32_t link) const { return earlier_links_[link]; }
  /// Whether a switch of the later graph has gained or lost a link.
  bool is_rewired(SwitchIndex at) const { return rewired_[at]; }
  /// The ports of such a switch whose earlier link is gone.
  std::span<const PortNumber> lost_ports(SwitchIndex at) const { return lost_ports_[at]; }
  /// Whether one of those has another link now.
  bool moves_a_cable() const { return moves_a_cable_; }

 private:
  std::vector<SwitchIndex> earlier_;
  std::vector<SwitchIndex> later_;
  std::vector<std::uint32_t> earlier_links_;
  std::vector<bool> rewired_;
  std::vector<std::vector<PortNumber>> lost_ports_;
  bool moves_a_cable_ = false;
};

}  // namespace weft
