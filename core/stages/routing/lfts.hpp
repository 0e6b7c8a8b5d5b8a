#pragma once

#include <span>
#include <vector>

#include "core/fabric/mad/tables.hpp"

namespace weft {

/// A switch's rank among the switches of one topology, in the order of their GUIDs.
using SwitchIndex = std::uint32_t;
inline constexpr SwitchIndex no_switch = ~SwitchIndex{0};

/// The unicast tables of all switches: one row each, of whole 64-LID blocks.
class Lfts {
 public:
  Lfts() = default;
  /// Tables in which no LID up to `top` has a route.
  Lfts(std::size_t switch_count, Lid top)
      : top_(top),
        width_(block_count() * sizeof(LftBlock)),
        ports_(switch_count * width_, no_route) {}

  Lid top() const { return top_; }
  std::size_t block_count() const { return raw(top_) / sizeof(LftBlock) + 1; }

  /// The output port, 0 for the switch's own LIDs, or `no_route`.
  PortNumber port(SwitchIndex at, Lid lid) const {
    return lid <= top_ ? ports_[at * width_ + raw(lid)] : no_route;
  }
  void set(SwitchIndex at, Lid lid, PortNumber port) { ports_[at * width_ + raw(lid)] = port; }

  /// A switch's table, by LID. Threads may fill different rows at once.
  std::span<PortNumber> row(SwitchIndex at) { return {&ports_[at * width_], width_}; }
  std::span<const PortNumber> row(SwitchIndex at) const { return {&ports_[at * width_], width_}; }
  LftBlock block(SwitchIndex at, std::size_t number) const {
    return decode<LftBlock>(row(at).subspan(number * sizeof(LftBlock)));
  }

  bool operator==(const Lfts&) const = default;

 private:
  Lid top_ = no_lid;
  std::size_t width_ = 0;
  std::vector<PortNumber> ports_;
};

}  // namespace weft
