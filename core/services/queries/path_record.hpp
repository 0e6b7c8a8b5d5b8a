#pragma once

#include <optional>

#include "core/fabric/topology/rate.hpp"
#include "core/stages/policy/rule_index.hpp"

namespace weft {

/// How a query's MTU, rate or packet lifetime is to be read. Answers say `exactly`.
enum class PathSelector : std::uint8_t { greater_than, less_than, exactly, best };

/// An MTU, a rate or a packet lifetime with its selector, as on the wire.
struct SelectedValue {
  std::uint8_t value : 6;
  PathSelector selector : 2;

  static SelectedValue exact(std::uint8_t code) {
    SelectedValue exact{};
    exact.value = code;
    exact.selector = PathSelector::exactly;
    return exact;
  }
};

struct PathRecord {
  Big<std::uint64_t> service_id;
  WireGid dgid;
  WireGid sgid;
  Big<Lid> dlid;
  Big<Lid> slid;
  /// The top bit is RawTraffic, and the low 20 are the flow label.
  Big<std::uint32_t, 24> raw_and_flow_label;
  std::uint8_t hop_limit;
  std::uint8_t traffic_class;
  std::uint8_t path_count : 7;
  std::uint8_t reversible : 1;
  Big<PKey> pkey;
  /// The QoS class is in the high 12 bits.
  Big<std::uint16_t> qos_class_and_sl;
  SelectedValue mtu;
  SelectedValue rate;
  SelectedValue packet_life;
  std::uint8_t preference;
  std::array<std::uint8_t, 6> reserved;

  static constexpr std::uint32_t raw_traffic_bit = 1U << 23;

  Sl sl() const { return static_cast<Sl>(qos_class_and_sl & 0xf); }
};
static_assert(sizeof(PathRecord) == 64);

/// Bits of a PathRecord query's component mask.
namespace path_component {
inline constexpr std::uint64_t service_id = 3, dgid = 1 << 2, sgid = 1 << 3, dlid = 1 << 4,
                               slid = 1 << 5, raw_traffic = 1 << 6, flow_label = 1 << 8,
                               hop_limit = 1 << 9, traffic_class = 1 << 10, reversible = 1 << 11,
                               path_count = 1 << 12, pkey = 1 << 13, qos_class = 1 << 14,
                               sl = 1 << 15;
/// A value counts only with its selector, so these have the bits of both.
inline constexpr std::uint64_t mtu = 3 << 16, rate = 3 << 18, packet_life = 3 << 20;
}  // namespace path_component

/// What a PathRecord or MultiPathRecord query asks of a path, whatever its ends.
struct PathDemands {
  QueryTraits traits;
  std::optional<Sl> sl;
  std::optional<SelectedValue> mtu;
  std::optional<SelectedValue> rate;
  std::optional<SelectedValue> packet_life;
  bool raw_traffic = false;
  /// Whether only reversible paths will do.
  bool reversible = false;

  /// The components of `query` that `mask` names.
  static PathDemands of(const PathRecord& query, std::uint64_t mask);
  /// Whether the MTU and the rate, if given, are codes that exist.
  bool is_valid() const;
};

}  // namespace weft
