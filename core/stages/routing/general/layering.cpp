#include "core/stages/routing/general/layering.hpp"

namespace weft::general {
namespace {

bool holds(const TurnSet& layer, std::span<const Turn> turns) {
  return std::ranges::all_of(turns, [&](Turn turn) { return layer.has(turn); });
}

}  // namespace

Layering::Layering(const Network& network, const SpanningTree& tree, std::size_t most_layers)
    : network_(network), tree_(tree), most_layers_(most_layers) {
  layers_.emplace_back(network, tree).hold_tree(tree);
}

bool Layering::place(std::span<const Turn> turns) {
  if (std::ranges::any_of(layers_, [&](const TurnSet& layer) { return holds(layer, turns); }))
    return true;
  for (TurnSet& layer : layers_) {
    if (try_add(layer, turns)) return true;
  }
  return size() < most_layers_ && try_add(layers_.emplace_back(network_, tree_), turns);
}

bool Layering::try_add(TurnSet& layer, std::span<const Turn> turns) {
  if (std::ranges::any_of(turns, [&](Turn turn) { return layer.is_refused(turn); })) return false;
  added_.clear();
  for (const Turn turn : turns) {
    if (layer.has(turn)) continue;
    if (layer.hold(turn)) {
      added_.push_back(turn);
      continue;
    }
    for (const Turn undone : added_) layer.release(undone);
    // The cycle may have run through the turns just undone. If not, it is there for good.
    if (!added_.empty() && layer.hold(turn)) {
      layer.release(turn);
    } else {
      layer.remember_refusal(turn);
    }
    return false;
  }
  return true;
}

Layer Layering::lightest_holder(std::span<const Turn> turns,
                                std::span<const std::uint64_t> load) const {
  std::size_t best = size();
  for (std::size_t layer = 0; layer < size(); ++layer) {
    if ((best == size() || load[layer] < load[best]) && holds(layers_[layer], turns)) best = layer;
  }
  return best;
}

Refusal too_few_vls(std::string_view engine, const LayerVls& vls) {
  return {
      fmt::format("{} needs more than {} VL{} to keep this fabric's shortest paths free of credit "
                  "loops: {}. The engine nue needs only one",
                  engine, vls.layer_count(), vls.layer_count() == 1 ? "" : "s", vls.limit)};
}

}  // namespace weft::general
