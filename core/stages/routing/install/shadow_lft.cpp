#include "core/stages/routing/install/shadow_lft.hpp"

namespace weft {

ShadowLft::Block empty_block() {
  static constexpr LftBlock empty = [] {
    LftBlock block;
    block.fill(no_route);
    return block;
  }();
  return empty;
}

bool same_block(ShadowLft::Block a, ShadowLft::Block b) {
  return std::memcmp(a.data(), b.data(), a.size()) == 0;
}

void ShadowLft::resize(std::size_t blocks) {
  known_.resize(blocks);
  if (!own_.empty()) own_.resize(blocks * sizeof(LftBlock), no_route);
}

ShadowLft::Block ShadowLft::block(std::size_t number) const {
  if (!own_.empty()) return block_in(own_, number);
  return known_[number] ? block_in(row_, number) : empty_block();
}

void ShadowLft::learn(std::size_t number, Block content) {
  const std::size_t first = number * sizeof(LftBlock);
  if (first >= row_.size() || !same_block(content, block_in(row_, number))) {
    take_a_copy();
    std::memcpy(&own_[first], content.data(), content.size());
  }
  known_[number] = true;
}

void ShadowLft::learn_all(std::span<const PortNumber> row) {
  const std::size_t blocks = std::min(row.size() / sizeof(LftBlock), block_count());
  for (std::size_t number = 0; number < blocks; ++number) learn(number, block_in(row, number));
}

void ShadowLft::doubt(std::size_t number) {
  if (known_[number]) take_a_copy();
  known_[number] = false;
}

void ShadowLft::follow(std::span<const PortNumber> row, std::shared_ptr<const void> owner) {
  for (std::size_t number = 0; number < block_count(); ++number) {
    if (!same_block(block(number), known_[number] ? block_in(row, number) : empty_block()))
      return take_a_copy();
  }
  own_ = std::vector<PortNumber>();
  row_ = row;
  owner_ = std::move(owner);
}

void ShadowLft::take_a_copy() {
  if (!own_.empty()) return;
  std::vector<PortNumber> copy(block_count() * sizeof(LftBlock));
  for (std::size_t number = 0; number < block_count(); ++number)
    std::memcpy(&copy[number * sizeof(LftBlock)], block(number).data(), sizeof(LftBlock));
  own_ = std::move(copy);
  row_ = {};
  owner_.reset();
}

}  // namespace weft
