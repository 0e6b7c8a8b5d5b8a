#pragma once

#include <optional>

#include "core/fabric/mad/tables.hpp"

namespace weft {

/// The kinds of port that `opensm.conf` configures separately: `ca`, `rtr`, `sw0` and `swe`.
enum class PortClass : std::uint8_t { adapter, router, switch_port0, switch_external };

/// The keys of one class, or the `qos_*` keys that all fall back to. Short lists end in zeros.
struct QosKeys {
  std::optional<std::uint8_t> high_limit;
  std::optional<VlArbTable> vlarb_high;
  std::optional<VlArbTable> vlarb_low;
  std::optional<Sl2VlMap> sl2vl;

  bool operator==(const QosKeys&) const = default;
};

/// What a port is configured with, before the engine's hooks and the port's own limits.
struct PortQos {
  std::uint8_t high_limit = 0;
  VlArbTable vlarb_high{};
  VlArbTable vlarb_low{};
  Sl2VlMap sl2vl{};

  bool operator==(const PortQos&) const = default;
};

struct QosSettings {
  /// The key `qos`. Without it no SL2VL map, arbitration table or high limit is written.
  bool enabled = false;
  bool use_optimized_slvl = false;
  bool suppress_sl2vl_mad_status_errors = false;
  QosKeys common;
  /// By `PortClass`.
  std::array<QosKeys, 4> classes;

  /// A class's values: its own keys, else the common ones, else the built-in defaults.
  PortQos resolve(PortClass port_class) const;
  bool operator==(const QosSettings&) const = default;
};

}  // namespace weft
