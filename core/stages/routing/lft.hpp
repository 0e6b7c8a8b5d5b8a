#pragma once

#include <cstring>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "core/base/shared_array.hpp"
#include "core/fabric/mad/tables.hpp"

namespace weft {

/// One switch's unicast table, of whole 64-LID blocks. Its copies share it. A repair changes one
/// block on most switches, so a copy that is edited keeps only the blocks that differ.
class Lft {
 public:
  using Block = std::span<const PortNumber, sizeof(LftBlock)>;

  Lft() = default;
  /// No LID has a route.
  explicit Lft(std::size_t block_count) : base_(block_count * sizeof(LftBlock), no_route) {}

  std::size_t block_count() const { return base_.size() / sizeof(LftBlock); }
  Block block(std::size_t number) const {
    return Block(&entry(number * sizeof(LftBlock)), sizeof(LftBlock));
  }
  const PortNumber& entry(std::size_t lid) const {
    const std::size_t place = edits_ ? edits_->places[lid / sizeof(LftBlock)] : 0;
    return place == 0 ? base_[lid] : edits_->blocks[place - 1][lid % sizeof(LftBlock)];
  }
  void set(std::size_t lid, PortNumber port);

  /// All entries by LID. In an edited copy they then take the memory of a whole table.
  std::span<const PortNumber> read() const;
  std::span<PortNumber> edit();

  /// Whether one is a copy of the other, and neither has been edited since.
  bool shares_with(const Lft& other) const {
    return base_.shares_with(other.base_) && edits_ == other.edits_;
  }
  /// The numbers of the blocks that both have, and in which they differ. In order.
  std::vector<std::uint16_t> blocks_unlike(const Lft& other) const;
  bool operator==(const Lft& other) const;

 private:
  struct Edits {
    /// By block: 0, or one more than its index in `blocks`.
    std::vector<std::uint16_t> places;
    std::vector<LftBlock> blocks;
    /// Made by the first `read`.
    std::vector<PortNumber> whole;
    std::once_flag has_whole;
  };

  void copy_to(std::span<PortNumber> entries) const;

  SharedBlock<PortNumber> base_;
  /// Null if `base_` is the table.
  std::shared_ptr<Edits> edits_;
  /// An engine is about to fill it.
  bool is_blank_ = true;
};

inline bool same_block(Lft::Block a, Lft::Block b) {
  return a.data() == b.data() || std::memcmp(a.data(), b.data(), a.size()) == 0;
}

/// The block of this number in a table by LID.
inline Lft::Block block_in(std::span<const PortNumber> entries, std::size_t number) {
  return entries.subspan(number * sizeof(LftBlock)).first<sizeof(LftBlock)>();
}

}  // namespace weft
