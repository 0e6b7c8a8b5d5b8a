#pragma once

#include "core/fabric/mad/wire.hpp"

namespace weft {

/// The VL of each SL, for one pair of input and output port.
struct Sl2VlMap {
  std::array<std::uint8_t, 8> pairs;

  constexpr Vl operator[](Sl sl) const {
    return static_cast<Vl>(pairs[raw(sl) / 2] >> shift(sl) & 0xf);
  }
  constexpr void set(Sl sl, Vl vl) {
    auto& pair = pairs[raw(sl) / 2];
    pair = (pair & ~(0xf << shift(sl))) | raw(vl) << shift(sl);
  }
  bool operator==(const Sl2VlMap&) const = default;

 private:
  static constexpr int shift(Sl sl) { return raw(sl) % 2 == 0 ? 4 : 0; }
};

/// The modifier of a switch's SL2VL map, and its bits that mean "every input" and "every output".
constexpr std::uint32_t sl2vl_modifier(PortNumber input, PortNumber output) {
  return input << 8 | output;
}
inline constexpr std::uint32_t sl2vl_all_outputs = 1U << 16;
inline constexpr std::uint32_t sl2vl_all_inputs = 1U << 17;

struct VlArbEntry {
  Vl vl;
  std::uint8_t weight;

  bool operator==(const VlArbEntry&) const = default;
};

enum class VlArbPriority : std::uint8_t { low, high };

using VlArbBlock = std::array<VlArbEntry, 32>;
/// One priority's whole table: two blocks.
using VlArbTable = std::array<VlArbEntry, 64>;

/// The modifier of block 0 or 1 of a port's arbitration table. End ports pass port 0.
constexpr std::uint32_t vlarb_modifier(VlArbPriority priority, unsigned block, PortNumber port) {
  return ((priority == VlArbPriority::low ? 1 : 3) + block) << 16 | port;
}

using PKeyBlock = std::array<Big<PKey>, 32>;

/// The modifier of a block of a P_Key table. End ports pass port 0.
constexpr std::uint32_t pkey_modifier(unsigned block, PortNumber port) {
  return port << 16 | block;
}

using GuidBlock = std::array<Big<Guid>, 8>;

/// The output ports of 64 LIDs. The modifier is the block's number.
using LftBlock = std::array<PortNumber, 64>;
/// The forwarding entry of a LID that has no route.
inline constexpr PortNumber no_route = 255;

/// For each of 32 multicast LIDs, a mask of 16 ports.
using MftBlock = std::array<Big<std::uint16_t>, 32>;

/// The modifier of a multicast block, for ports `16 * position` and up.
constexpr std::uint32_t mft_modifier(unsigned block, unsigned position) {
  return position << 28 | block;
}

}  // namespace weft
