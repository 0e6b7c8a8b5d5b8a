#include "core/stages/qos/settings.hpp"

namespace weft {
namespace {

/// Each SL has its own VL, except SL 15. VL0 has the high priority and the others share the low.
constexpr PortQos built_in() {
  constexpr std::uint8_t weight = 4;
  PortQos qos;
  for (std::uint8_t vl = 0; vl < raw(drop_vl); ++vl) {
    qos.vlarb_high[vl] = {Vl{vl}, vl == 0 ? weight : std::uint8_t{0}};
    qos.vlarb_low[vl] = {Vl{vl}, vl == 0 ? std::uint8_t{0} : weight};
    qos.sl2vl.set(Sl{vl}, Vl{vl});
  }
  qos.sl2vl.set(Sl{15}, Vl{7});
  return qos;
}

}  // namespace

PortQos QosSettings::resolve(PortClass port_class) const {
  constexpr PortQos fallback = built_in();
  const QosKeys& own = classes[raw(port_class)];
  return {own.high_limit.value_or(common.high_limit.value_or(fallback.high_limit)),
          own.vlarb_high.value_or(common.vlarb_high.value_or(fallback.vlarb_high)),
          own.vlarb_low.value_or(common.vlarb_low.value_or(fallback.vlarb_low)),
          own.sl2vl.value_or(common.sl2vl.value_or(fallback.sl2vl))};
}

}  // namespace weft
