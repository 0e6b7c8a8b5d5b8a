#include "core/stages/routing/install/shadow_lft.hpp"

#include <algorithm>

namespace weft {

ShadowLft::Block empty_block() {
  static constexpr LftBlock empty = [] {
    LftBlock block;
    block.fill(no_route);
    return block;
  }();
  return empty;
}

void ShadowLft::resize(std::size_t blocks) {
  if (blocks == block_count()) return;
  states_.resize(blocks);
  is_settled_ = false;
  if (!own_.empty()) own_.resize(blocks * sizeof(LftBlock), no_route);
}

ShadowLft::Block ShadowLft::block(std::size_t number) const {
  switch (states_[number].source) {
    case Source::row: return row_.block(number);
    case Source::row_before: return row_before_.block(number);
    case Source::own: return block_in(own_, number);
    default: return empty_block();
  }
}

void ShadowLft::learn(std::size_t number, Block content) {
  if (number < row_.block_count() && same_block(content, row_.block(number))) {
    states_[number].source = Source::row;
  } else {
    keep_a_copy(number, content);
  }
  states_[number].is_known = true;
}

void ShadowLft::learn_all(std::span<const PortNumber> row) {
  const std::size_t blocks = std::min(row.size() / sizeof(LftBlock), block_count());
  for (std::size_t number = 0; number < blocks; ++number) learn(number, block_in(row, number));
}

void ShadowLft::doubt(std::size_t number) { states_[number].is_known = is_settled_ = false; }

void ShadowLft::follow(const Lft& row) {
  const bool is_new = !row.shares_with(row_);
  if (!is_new && is_settled_) return;
  std::vector<std::uint16_t> outdated =
      is_new ? row.blocks_unlike(row_) : std::vector<std::uint16_t>();
  std::erase_if(outdated, [this](std::size_t number) {
    return number >= block_count() || states_[number].source != Source::row;
  });
  bool needs_copy = false;
  bool needs_row_before = !outdated.empty();
  bool holds_all = outdated.empty();
  const std::size_t blocks_to_check = is_settled_ ? 0 : block_count();
  for (std::size_t number = 0; number < blocks_to_check; ++number) {
    if (holds_row(number)) continue;
    auto& [source, is_known] = states_[number];
    if (source != Source::none && same_block(block(number), row.block(number))) {
      source = Source::row;
    } else if (source == Source::row_before && is_new) {
      keep_a_copy(number, block(number));
    }
    needs_copy |= source == Source::own;
    needs_row_before |= source == Source::row_before;
    holds_all &= is_known && source == Source::row;
  }
  for (const std::size_t number : outdated) states_[number].source = Source::row_before;
  is_settled_ = holds_all;
  if (is_new) row_before_ = std::exchange(row_, row);
  if (!needs_row_before) row_before_ = {};
  if (!needs_copy) own_ = std::vector<PortNumber>();
}

void ShadowLft::keep_a_copy(std::size_t number, Block content) {
  own_.resize(block_count() * sizeof(LftBlock), no_route);
  std::memmove(&own_[number * sizeof(LftBlock)], content.data(), content.size());
  states_[number].source = Source::own;
  is_settled_ = false;
}

}  // namespace weft
