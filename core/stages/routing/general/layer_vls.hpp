#pragma once

#include <string>

#include "core/stages/routing/general/paths.hpp"

namespace weft::general {

/// A set of paths that have no credit loop among themselves, and so can share a VL.
using Layer = std::uint8_t;

/// The VLs that can keep layers apart. A layer travels on the SL with its VL's number.
struct LayerVls {
  /// Empty if SLs cannot be steered, which leaves room for one layer.
  std::vector<Vl> usable;
  /// Why there are no more, and what to do about it.
  std::string limit;

  std::size_t layer_count() const { return std::max<std::size_t>(usable.size(), 1); }
};

/// The VLs from `first` up that all links between switches run and arbitration serves, and whose
/// SLs are not dropped. With QoS off the devices' maps are unknown, so there are none.
LayerVls find_layer_vls(const RoutingInput& input, Vl first = Vl{0});

/// The layer of each path.
class LayerTable {
 public:
  /// All paths in layer 0. Unless `by_source`, the LID alone decides and `source` is ignored.
  LayerTable(const SwitchGraph& graph, bool by_source)
      : lid_count_(raw(graph.subnet().lids.top()) + 1U),
        stride_(by_source ? lid_count_ : 0),
        layers_(lid_count_ * (by_source ? graph.size() : 1)) {}

  Layer get(SwitchIndex source, Lid lid) const {
    return source == no_switch || raw(lid) >= lid_count_ ? 0 : layers_[source * stride_ + raw(lid)];
  }
  void set(SwitchIndex source, Lid lid, Layer layer) {
    layers_[source * stride_ + raw(lid)] = layer;
  }

 private:
  std::size_t lid_count_;
  std::size_t stride_;
  std::vector<Layer> layers_;
};

/// Tables for `paths`, with SLs left alone. Multicast follows `tree`, unless that is null.
Routes make_routes(const RoutingInput& input, std::string engine, const Paths& paths,
                   const SpanningTree* tree);

/// Puts layer n of routes made with a tree on `VLs[n]`, through the SL and SL2VL hooks.
void steer(Routes& routes, const QosSettings& qos, std::span<const Vl> vls, LayerTable layers);

}  // namespace weft::general
