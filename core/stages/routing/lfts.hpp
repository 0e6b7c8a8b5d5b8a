#pragma once

#include <span>
#include <vector>

#include "core/stages/routing/lft.hpp"

namespace weft {

/// A switch's rank among the switches of one topology, in the order of their GUIDs.
using SwitchIndex = std::uint32_t;
inline constexpr SwitchIndex no_switch = ~SwitchIndex{0};

/// The unicast tables of all switches: one row each, which copies share.
class Lfts {
 public:
  Lfts() = default;
  /// Tables in which no LID up to `top` has a route.
  Lfts(std::size_t switch_count, Lid top) : top_(top), rows_(switch_count, Lft(block_count())) {}

  Lid top() const { return top_; }
  std::size_t block_count() const { return raw(top_) / sizeof(LftBlock) + 1; }

  /// The output port, 0 for the switch's own LIDs, or `no_route`.
  PortNumber port(SwitchIndex at, Lid lid) const {
    return lid <= top_ ? rows_[at].entry(raw(lid)) : no_route;
  }
  void set(SwitchIndex at, Lid lid, PortNumber port) { rows_[at].set(raw(lid), port); }

  const Lft& of(SwitchIndex at) const { return rows_[at]; }
  /// A switch's table, by LID: see `Lft::read`. Threads may fill different rows at once.
  std::span<PortNumber> row(SwitchIndex at) { return rows_[at].edit(); }
  std::span<const PortNumber> row(SwitchIndex at) const { return rows_[at].read(); }
  /// Gives a switch a row of other tables, which must have as many blocks.
  void share_row(SwitchIndex at, const Lfts& other, SwitchIndex twin) {
    rows_[at] = other.rows_[twin];
  }
  LftBlock block(SwitchIndex at, std::size_t number) const {
    return decode<LftBlock>(rows_[at].block(number));
  }

  bool operator==(const Lfts&) const = default;

 private:
  Lid top_ = no_lid;
  std::vector<Lft> rows_;
};

}  // namespace weft
