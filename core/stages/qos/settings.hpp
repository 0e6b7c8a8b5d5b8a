#pragma once

#include <optional>
#include <string_view>

#include "core/stages/qos/shares/request.hpp"

namespace weft {

/// The kinds of port that `opensm.conf` configures separately: `ca`, `rtr`, `sw0` and `swe`.
enum class PortClass : std::uint8_t { adapter, router, switch_port0, switch_external };

/// What the keys of a class begin with, such as `qos_ca_`.
std::string_view key_prefix(PortClass port_class);

/// The keys of one class, or the `qos_*` keys that all fall back to. Short lists end in zeros.
struct QosKeys {
  std::optional<std::uint8_t> high_limit;
  std::optional<VlArbTable> vlarb_high;
  std::optional<VlArbTable> vlarb_low;
  std::optional<Sl2VlMap> sl2vl;
  std::optional<std::vector<SlPercent>> shares;
  std::optional<SlPercent> low_latency;

  bool has_tables() const { return high_limit || vlarb_high || vlarb_low || sl2vl; }
  bool has_shares() const { return shares || low_latency; }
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
  /// What takes the place of those values, if the class has shares of its own, or has no tables of
  /// its own and the common keys have shares.
  std::optional<ShareRequest> shares_of(PortClass port_class) const;
  bool operator==(const QosSettings&) const = default;
};

}  // namespace weft
