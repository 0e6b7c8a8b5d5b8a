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

std::string_view key_prefix(PortClass port_class) {
  constexpr std::string_view prefixes[] = {"qos_ca_", "qos_rtr_", "qos_sw0_", "qos_swe_"};
  return prefixes[raw(port_class)];
}

std::optional<ShareRequest> QosSettings::shares_of(PortClass port_class) const {
  const QosKeys& own = classes[raw(port_class)];
  if (!own.has_shares() && (own.has_tables() || !common.has_shares())) return std::nullopt;
  return ShareRequest::complete(
      own.shares.value_or(common.shares.value_or(std::vector<SlPercent>())),
      own.low_latency ? own.low_latency : common.low_latency);
}

PortQos QosSettings::resolve(PortClass port_class) const {
  constexpr PortQos fallback = built_in();
  const QosKeys& own = classes[raw(port_class)];
  return {own.high_limit.value_or(common.high_limit.value_or(fallback.high_limit)),
          own.vlarb_high.value_or(common.vlarb_high.value_or(fallback.vlarb_high)),
          own.vlarb_low.value_or(common.vlarb_low.value_or(fallback.vlarb_low)),
          own.sl2vl.value_or(common.sl2vl.value_or(fallback.sl2vl))};
}

}  // namespace weft
