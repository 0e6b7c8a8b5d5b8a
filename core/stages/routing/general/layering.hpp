#pragma once

#include "core/stages/routing/general/layer_vls.hpp"

namespace weft::general {

/// Sorts finished paths into as few layers as it can. Layer 0 also holds a spanning tree, for
/// multicast and as a way to every switch.
class Layering {
 public:
  Layering(const Network& network, const SpanningTree& tree, std::size_t most_layers);

  std::size_t size() const { return layers_.size(); }
  const TurnSet& first_layer() const { return layers_.front(); }

  /// Puts turns that must travel together into the first layer that has room. False if none has.
  bool place(std::span<const Turn> turns);
  /// The layer of least `load` among those that already hold all of these placed turns.
  Layer lightest_holder(std::span<const Turn> turns, std::span<const std::uint64_t> load) const;

 private:
  bool try_add(TurnSet& layer, std::span<const Turn> turns);

  const Network& network_;
  const SpanningTree& tree_;
  std::size_t most_layers_;
  std::vector<TurnSet> layers_;
  std::vector<Turn> added_;
};

/// Says that an engine's shortest paths need more VLs than there are.
Refusal too_few_vls(std::string_view engine, const LayerVls& vls);

}  // namespace weft::general
