#include "core/stages/routing/general/share_layers.hpp"

#include <fmt/ranges.h>

namespace weft::general {

ShareLayers::ShareLayers(const ShareRequest& request, Vl first, std::size_t layers)
    : named_(request.sls()) {
  std::vector<Sl> unnamed;
  for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
    between_switches_.set(Sl{sl}, first);
    if (!request.names(Sl{sl})) unnamed.push_back(Sl{sl});
  }
  std::size_t left = unnamed.size();
  std::uint8_t vl = raw(first);
  for (const Sl sl : named_) {
    for (std::size_t layer = 0; layer < layers; ++layer) {
      sls_[raw(sl)].push_back(layer == 0 ? sl : unnamed[--left]);
      between_switches_.set(sls_[raw(sl)].back(), Vl{vl++});
    }
  }
  for (const Sl sl : unnamed) sls_[raw(sl)] = sls_[0];
}

Sl2VlMap ShareLayers::merged(Sl2VlMap configured) const {
  for (const Sl asked : named_) {
    for (const Sl sl : sls_[raw(asked)]) configured.set(sl, configured[asked]);
  }
  return configured;
}

std::string ShareLayers::to_string() const {
  std::string text;
  for (const Sl sl : named_)
    text += fmt::format("{}SL {} on SL {}", text.empty() ? "" : "; ", sl,
                        fmt::join(sls_[raw(sl)], ", "));
  return text;
}

}  // namespace weft::general
