#include "core/stages/partitions/pkey_layout.hpp"

#include <algorithm>
#include <set>

namespace weft {

PKeyLayout lay_out(std::span<const PKey> wanted, std::span<const PKey> held, unsigned capacity) {
  if (wanted.size() <= 1 || std::ranges::equal(wanted, held)) return {wanted.begin(), wanted.end()};
  PKeyLayout layout(std::min<std::size_t>(capacity, held.size() + wanted.size()));
  layout[0] = wanted[0];
  std::set<PKey> waiting(wanted.begin() + 1, wanted.end());

  const std::size_t held_count = std::min(held.size(), layout.size());
  for (const unsigned other_membership : {0U, 0x8000U}) {
    for (std::size_t index = 1; index < held_count; ++index) {
      const auto key = static_cast<PKey>(raw(held[index]) ^ other_membership);
      if (layout[index] == PKey{} && waiting.erase(key) != 0) layout[index] = key;
    }
  }
  // A queue pair may still use the index of a key that has just gone: give that out last.
  auto next = wanted.begin() + 1;
  for (const bool reuse : {false, true}) {
    for (std::size_t index = 1; index < layout.size() && !waiting.empty(); ++index) {
      const bool vacated = index < held_count && held[index] != PKey{};
      if (layout[index] != PKey{} || (vacated && !reuse)) continue;
      while (waiting.erase(*next) == 0) ++next;
      layout[index] = *next;
    }
  }
  trim(layout);
  return layout;
}

void trim(PKeyLayout& layout) {
  while (!layout.empty() && layout.back() == PKey{}) layout.pop_back();
}

}  // namespace weft
