#include "core/stages/routing/lft.hpp"

#include <algorithm>

namespace weft {

void Lft::set(std::size_t lid, PortNumber port) {
  if (is_blank_ || (edits_ ? 2 * edits_->blocks.size() > block_count() : !base_.is_shared())) {
    edit()[lid] = port;
    return;
  }
  if (!is_sole_owner(edits_)) {
    auto own = std::make_shared<Edits>();
    own->places = edits_ ? edits_->places : std::vector<std::uint16_t>(block_count());
    if (edits_) own->blocks = edits_->blocks;
    edits_ = std::move(own);
  }
  const std::size_t number = lid / sizeof(LftBlock);
  if (edits_->places[number] == 0) {
    edits_->blocks.push_back(decode<LftBlock>(block(number)));
    edits_->places[number] = edits_->blocks.size();
  }
  edits_->blocks[edits_->places[number] - 1][lid % sizeof(LftBlock)] = port;
  if (!edits_->whole.empty()) edits_->whole[lid] = port;
}

void Lft::copy_to(std::span<PortNumber> entries) const {
  for (std::size_t number = 0; number < block_count(); ++number)
    encode(decode<LftBlock>(block(number)), entries.subspan(number * sizeof(LftBlock)));
}

std::span<const PortNumber> Lft::read() const {
  if (!edits_) return base_.read();
  std::call_once(edits_->has_whole, [this] {
    edits_->whole.resize(base_.size());
    copy_to(edits_->whole);
  });
  return edits_->whole;
}

std::span<PortNumber> Lft::edit() {
  is_blank_ = false;
  if (edits_) {
    SharedBlock<PortNumber> whole(base_.size());
    copy_to(whole.edit());
    base_ = std::move(whole);
    edits_.reset();
  }
  return base_.edit();
}

std::vector<std::uint16_t> Lft::blocks_unlike(const Lft& other) const {
  static const std::vector<std::uint16_t> unedited(0x1'0000 / sizeof(LftBlock));
  const std::span own_places = edits_ ? edits_->places : unedited;
  const std::span other_places = other.edits_ ? other.edits_->places : unedited;
  const bool has_own_base = !base_.shares_with(other.base_);
  const std::size_t count = std::min(block_count(), other.block_count());
  std::vector<std::uint16_t> numbers;
  for (std::size_t number = 0; number < count; ++number) {
    if ((has_own_base || (own_places[number] | other_places[number]) != 0) &&
        !same_block(block(number), other.block(number)))
      numbers.push_back(number);
  }
  return numbers;
}

bool Lft::operator==(const Lft& other) const {
  return block_count() == other.block_count() && blocks_unlike(other).empty();
}

}  // namespace weft
