#pragma once

#include <span>
#include <vector>

#include "core/stages/routing/lft.hpp"

namespace weft {

/// What one switch's unicast table is known to hold, by block. A block that is not known holds the
/// best guess. It keeps a copy only of blocks that are in neither of the last two rows it followed.
class ShadowLft {
 public:
  using Block = Lft::Block;

  /// New blocks are unknown, and guessed to be empty.
  void resize(std::size_t blocks);
  std::size_t block_count() const { return states_.size(); }

  bool is_known(std::size_t number) const { return states_[number].is_known; }
  Block block(std::size_t number) const;
  PortNumber port(std::size_t lid) const {
    return block(lid / sizeof(LftBlock))[lid % sizeof(LftBlock)];
  }
  /// Until it first follows a row: all entries by LID, or nothing if it knows no block.
  std::span<const PortNumber> own() const { return own_; }

  /// The switch has acknowledged or returned a block.
  void learn(std::size_t number, Block content);
  /// The same for each block of a table by LID, as far as both tables go.
  void learn_all(std::span<const PortNumber> row);
  /// A Set of the block is on its way, and may or may not be applied.
  void doubt(std::size_t number);
  /// Turns to a row of routes. Following the same row again lets go of what is no longer needed.
  void follow(const Lft& row);
  /// Whether a block is known to be that of the row.
  bool holds_row(std::size_t number) const {
    return states_[number].is_known && states_[number].source == Source::row;
  }
  /// Whether that was so for every block when it last followed the row, and still is.
  bool is_settled() const { return is_settled_; }

 private:
  enum class Source : std::uint8_t { none, row, row_before, own };

  struct State {
    Source source = Source::none;
    bool is_known = false;
  };

  void keep_a_copy(std::size_t number, Block content);

  /// By block.
  std::vector<State> states_;
  Lft row_;
  Lft row_before_;
  std::vector<PortNumber> own_;
  bool is_settled_ = false;
};

/// A block in which no LID has a route.
ShadowLft::Block empty_block();

}  // namespace weft
