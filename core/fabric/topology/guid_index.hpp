#pragma once

#include <bit>
#include <utility>

#include "core/base/ids.hpp"
#include "core/base/shared_array.hpp"

namespace weft {

/// Indices by GUID. It is a hash table in one array, since each SA query looks into it and
/// snapshots share it.
class GuidIndex {
 public:
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  /// Has room for this many before it grows.
  explicit GuidIndex(std::size_t count = 1) : entries_(std::bit_ceil(2 * count)) {}

  std::uint32_t find(Guid guid) const { return entries_[place_of(guid)].index; }
  /// Replaces the index that the GUID had.
  void assign(Guid guid, std::uint32_t index) {
    if (2 * count_ >= entries_.size()) grow();
    Entry& entry = entries_.edit(place_of(guid));
    if (entry.index == none) ++count_;
    entry = {guid, index};
  }

  void erase(Guid guid) {
    std::size_t place = place_of(guid);
    if (entries_[place].index == none) return;
    entries_.edit(place) = {};
    --count_;
    // The search for the entries that follow may have led through that place.
    for (place = after(place); entries_[place].index != none; place = after(place)) {
      const Entry entry = std::exchange(entries_.edit(place), {});
      entries_.edit(place_of(entry.guid)) = entry;
    }
  }

 private:
  struct Entry {
    Guid guid{};
    std::uint32_t index = none;
  };

  std::size_t after(std::size_t place) const { return (place + 1) & (entries_.size() - 1); }

  /// Where a GUID is, or the free place at which the search for it ends.
  std::size_t place_of(Guid guid) const {
    constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
    std::size_t place = (raw(guid) * golden_ratio >> 32) * entries_.size() >> 32;
    while (entries_[place].index != none && entries_[place].guid != guid) place = after(place);
    return place;
  }

  void grow() {
    const auto old = std::exchange(entries_, SharedArray<Entry>(2 * entries_.size()));
    for (const Entry& entry : old) {
      if (entry.index != none) entries_.edit(place_of(entry.guid)) = entry;
    }
  }

  SharedArray<Entry> entries_;
  std::size_t count_ = 0;
};

}  // namespace weft
