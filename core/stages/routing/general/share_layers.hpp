#pragma once

#include "core/stages/qos/shares/request.hpp"
#include "core/stages/routing/general/layer_vls.hpp"

namespace weft::general {

/// With `qos_shares`, each SL that it names has a copy of all layers. The first layer keeps that
/// SL, and the others take the highest SLs that are not named.
class ShareLayers {
 public:
  /// The layers of all SLs take the VLs from `first` up.
  ShareLayers(const ShareRequest& request, Vl first, std::size_t layers);

  /// The SL of a path in this layer, for which the policy has chosen `asked`.
  Sl sl_of(Sl asked, Layer layer) const { return sls_[raw(asked)][layer]; }
  /// The map of links between switches.
  const Sl2VlMap& between_switches() const { return between_switches_; }
  /// A map of another link, in which each layer's SL has the VL of the SL that it stands for.
  Sl2VlMap merged(Sl2VlMap configured) const;
  /// For the operator: `SL 0 on SL 0, 15; SL 1 on SL 1, 14`.
  std::string to_string() const;

 private:
  std::vector<Sl> named_;
  std::array<std::vector<Sl>, sl_count> sls_;
  Sl2VlMap between_switches_{};
};

}  // namespace weft::general
