#pragma once

#include <span>
#include <vector>

#include "core/stages/routing/engine.hpp"

namespace weft::general {

/// One direction of a link between switches, as an index into a `Network`.
using Channel = std::uint32_t;
inline constexpr Channel no_channel = ~Channel{0};

/// A channel's place among those that leave its switch.
using Slot = std::uint8_t;
inline constexpr Slot no_slot = 255;

/// The links that an engine may use, each switch's in the order in which its ports are searched.
class Network {
 public:
  /// With `avoid_throttled`, a link that has trained down is kept only to join two parts.
  Network(const RoutingInput& input, bool avoid_throttled);

  const SwitchGraph& graph() const { return *graph_; }
  std::size_t size() const { return hosts_.size(); }
  auto switches() const { return graph_->switches(); }
  /// The number of adapter and router ports on a switch.
  std::uint32_t hosts(SwitchIndex at) const { return hosts_[at]; }
  /// Those of them that are no aggregation nodes.
  std::uint32_t senders(SwitchIndex at) const { return senders_[at]; }
  /// Whether a switch has many hosts, like a leaf, and not just an aggregation node or a few more.
  bool is_populous(SwitchIndex at) const { return 4 * hosts_[at] >= most_hosts_; }

  std::size_t channel_count() const { return arcs_.size(); }
  auto channels(SwitchIndex at) const { return std::views::iota(first_[at], first_[at + 1]); }
  unsigned degree(SwitchIndex at) const { return first_[at + 1] - first_[at]; }
  Channel channel(SwitchIndex at, Slot slot) const { return first_[at] + slot; }

  SwitchIndex from(Channel channel) const { return arcs_[channel].from; }
  SwitchIndex to(Channel channel) const { return arcs_[channel].to; }
  Channel reverse(Channel channel) const { return arcs_[channel].reverse; }
  Slot slot(Channel channel) const { return arcs_[channel].slot; }
  /// The slot of the reverse channel.
  Slot back_slot(Channel channel) const { return arcs_[channel].back_slot; }
  const SwitchGraph::Link& link(Channel channel) const { return *links_[channel]; }
  /// See `SwitchGraph::cost` and `slowness_prices`.
  std::uint32_t cost(Channel channel) const { return costs_[channel]; }
  std::uint64_t slowness(Channel channel) const {
    return slowness_[graph_->index_of(link(channel))];
  }

  /// How many cables were left out as throttled.
  std::size_t avoided_cables() const { return (graph_->links().size() - arcs_.size()) / 2; }

 private:
  struct Arc {
    SwitchIndex from = 0;
    SwitchIndex to = 0;
    Channel reverse = 0;
    Slot slot = 0;
    Slot back_slot = 0;
  };

  const SwitchGraph* graph_;
  std::vector<Arc> arcs_;
  std::vector<const SwitchGraph::Link*> links_;
  std::vector<Channel> first_{0};
  std::vector<std::uint32_t> hosts_;
  std::vector<std::uint32_t> senders_;
  std::vector<std::uint32_t> costs_;
  /// By link.
  std::vector<std::uint64_t> slowness_;
  std::uint32_t most_hosts_ = 0;
};

/// Calls `work` for every switch, on all cores.
void for_each_switch(const Network& network, const std::function<void(SwitchIndex)>& work);

/// A breadth-first spanning tree, or one for each part of a network that is in pieces.
class SpanningTree {
 public:
  /// Each switch hangs by its first channel that leads closer to `root`.
  SpanningTree(const Network& network, SwitchIndex root);

  /// All switches, each after its parent.
  std::span<const SwitchIndex> order() const { return order_; }
  /// The channel to the parent; `no_channel` at a root.
  Channel up(SwitchIndex at) const { return up_[at]; }
  std::uint32_t depth(SwitchIndex at) const { return depth_[at]; }
  /// The root of the part that a switch is in.
  SwitchIndex root_of(SwitchIndex at) const { return roots_[at]; }

 private:
  void span_part(const Network& network, SwitchIndex root);

  std::vector<SwitchIndex> order_;
  std::vector<Channel> up_;
  std::vector<std::uint32_t> depth_;
  std::vector<SwitchIndex> roots_;
};

/// Up to `count` roots for a spanning tree, best first: populous switches near all hosts.
/// In a fat tree these are leaves, from which the tree's turns agree with all up-down paths.
std::vector<SwitchIndex> root_candidates(const Network& network, std::size_t count);

}  // namespace weft::general
