#pragma once

#include <span>
#include <vector>

#include "core/stages/routing/switch_graph.hpp"

namespace weft {

/// A number of links between switches.
using Hops = std::uint16_t;
inline constexpr Hops no_way = 0xffff;

/// The switches that one is cabled to, each once and in order.
std::vector<SwitchIndex> neighbours_of(const SwitchGraph& graph, SwitchIndex at);

/// For each switch, the distance to the nearest of `starts`, or `no_way`.
std::vector<Hops> hops_from(const SwitchGraph& graph, std::span<const SwitchIndex> starts);

/// For each switch, the lowest switch that it is connected to. Links that are held back can cut a
/// fabric into such islands, and no engine routes between them.
std::vector<SwitchIndex> find_islands(const SwitchGraph& graph);

/// The distances between all pairs of switches.
class SwitchDistances {
 public:
  explicit SwitchDistances(const SwitchGraph& graph);

  Hops between(SwitchIndex a, SwitchIndex b) const { return hops_[a * size_ + b]; }
  std::span<const Hops> from(SwitchIndex at) const { return {&hops_[at * size_], size_}; }

 private:
  std::size_t size_;
  std::vector<Hops> hops_;
};

}  // namespace weft
