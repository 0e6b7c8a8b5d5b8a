#pragma once

#include <optional>

#include "core/fabric/mad/port_info.hpp"
#include "core/fabric/mad/tables.hpp"

namespace weft {

/// A port's arbitration as it is programmed: with its own VLs, and cut to its capacity.
struct Arbitration {
  /// With this high limit, the low-priority table is served only while the high one is idle.
  static constexpr std::uint8_t unlimited = 255;

  std::uint8_t high_limit = 0;
  VlArbTable high{};
  VlArbTable low{};

  const VlArbTable& table(VlArbPriority priority) const {
    return priority == VlArbPriority::high ? high : low;
  }
  bool operator==(const Arbitration&) const = default;
};

/// A set of VLs: bit n stands for VL n.
using VlBits = std::uint16_t;
inline constexpr VlBits every_data_vl = 0x7fff;
constexpr VlBits vl_bit(Vl vl) { return 1U << raw(vl) & every_data_vl; }

/// The weight that a full packet uses up. Its headers take one unit of 64 bytes more.
constexpr unsigned weight_of_packet(Mtu mtu) { return bytes_in(mtu) / 64 + 1; }

/// The full packets that one entry sends in its turn. Any weight that is left begins another.
constexpr unsigned packets_per_turn(unsigned weight, Mtu mtu) {
  return (weight + weight_of_packet(mtu) - 1) / weight_of_packet(mtu);
}

/// The full packets of high priority for each one of low, under a limit that is not `unlimited`.
constexpr unsigned high_packets_per_low(unsigned high_limit, Mtu mtu) {
  constexpr unsigned headers = 26;
  return high_limit * 4096 / (bytes_in(mtu) + headers) + 1;
}

/// The part of a link that `vls` get together, while all `busy` VLs have full packets waiting.
double part_of_link(const Arbitration& arbitration, VlBits vls, VlBits busy, Mtu mtu);

/// The most full packets of other `busy` VLs that go before the next one of `vl`. None if they can
/// keep it waiting for ever.
std::optional<unsigned> longest_wait(const Arbitration& arbitration, Vl vl, VlBits busy, Mtu mtu);

}  // namespace weft
