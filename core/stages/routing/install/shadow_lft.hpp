#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/fabric/mad/tables.hpp"

namespace weft {

/// What one switch's unicast table is known to hold, by block. A block that is not known holds the
/// best guess. While the table agrees with the routes that it follows, it has no copy of its own.
class ShadowLft {
 public:
  using Block = std::span<const PortNumber, sizeof(LftBlock)>;

  /// New blocks are unknown, and guessed to be empty.
  void resize(std::size_t blocks);
  std::size_t block_count() const { return known_.size(); }

  bool is_known(std::size_t number) const { return known_[number]; }
  Block block(std::size_t number) const;
  PortNumber port(std::size_t lid) const {
    return block(lid / sizeof(LftBlock))[lid % sizeof(LftBlock)];
  }
  /// All entries by LID, if it has a copy of its own. Until it first follows a row, it has one as
  /// soon as it knows a block.
  std::span<const PortNumber> own() const { return own_; }

  /// The switch has acknowledged or returned a block.
  void learn(std::size_t number, Block content);
  /// The same for each block of a table by LID, as far as both tables go.
  void learn_all(std::span<const PortNumber> row);
  /// A Set of the block is on its way, and may or may not be applied.
  void doubt(std::size_t number);
  /// Drops its own copy for a row of routes, which `owner` keeps alive, if the blocks that it knows
  /// are the row's and its guesses are empty. Either way it lets go of the row before.
  void follow(std::span<const PortNumber> row, std::shared_ptr<const void> owner);
  /// Whether every block that it knows is that of the row it was last given.
  bool is_following() const { return own_.empty(); }

 private:
  void take_a_copy();

  std::vector<bool> known_;
  std::vector<PortNumber> own_;
  /// Without a copy of its own: the known blocks.
  std::span<const PortNumber> row_;
  std::shared_ptr<const void> owner_;
};

/// A block in which no LID has a route.
ShadowLft::Block empty_block();
bool same_block(ShadowLft::Block a, ShadowLft::Block b);
/// The block of this number in a table by LID.
inline ShadowLft::Block block_in(std::span<const PortNumber> row, std::size_t number) {
  return row.subspan(number * sizeof(LftBlock)).first<sizeof(LftBlock)>();
}

}  // namespace weft
