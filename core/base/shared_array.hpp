#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <compare>
#include <iterator>
#include <memory>
#include <span>
#include <vector>

namespace weft {

/// Whether what a pointer points to may be edited, since no other thread can be reading it.
template <class T>
bool is_sole_owner(const std::shared_ptr<T>& pointer) {
  if (pointer.use_count() != 1) return false;
  // Another thread may have been reading until it let go.
  std::atomic_thread_fence(std::memory_order_acquire);
  return true;
}

/// A fixed number of items in one piece, which its copies share until one of them is edited.
template <class T>
class SharedBlock {
 public:
  SharedBlock() = default;
  /// Plain numbers are left unset, so their pages take no memory until they are written.
  explicit SharedBlock(std::size_t size) : items_(new T[size]), size_(size) {}
  SharedBlock(std::size_t size, const T& value) : SharedBlock(size) {
    std::fill_n(items_.get(), size, value);
  }
  explicit SharedBlock(std::vector<T> items) : size_(items.size()) {
    const auto owner = std::make_shared<std::vector<T>>(std::move(items));
    items_ = {owner, owner->data()};
  }

  std::size_t size() const { return size_; }
  const T& operator[](std::size_t index) const { return items_.get()[index]; }
  std::span<const T> read() const { return {items_.get(), size_}; }
  /// The items as this block's own. The span is void once the block has been copied.
  std::span<T> edit() {
    if (is_shared()) take_a_copy();
    return {items_.get(), size_};
  }

  bool is_shared() const { return items_ && !is_sole_owner(items_); }
  bool shares_with(const SharedBlock& other) const { return items_ == other.items_; }
  bool operator==(const SharedBlock& other) const {
    return shares_with(other) || std::ranges::equal(read(), other.read());
  }

 private:
  void take_a_copy() {
    SharedBlock copy(size_);
    std::copy_n(items_.get(), size_, copy.items_.get());
    items_ = std::move(copy.items_);
  }

  std::shared_ptr<T[]> items_;
  std::size_t size_ = 0;
};

/// The blocks of every `SharedArray` begin at multiples of this many items.
inline constexpr std::size_t least_block_size = 64;

/// An array that grows in blocks, so that a copy costs only the blocks that are then edited.
template <class T>
class SharedArray {
 public:
  class Iterator {
   public:
    using iterator_category = std::random_access_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using pointer = const T*;
    using reference = const T&;

    Iterator() = default;
    Iterator(const SharedArray* array, difference_type index) : array_(array), index_(index) {}

    const T& operator*() const { return (*array_)[index_]; }
    const T* operator->() const { return &**this; }
    const T& operator[](difference_type steps) const { return *(*this + steps); }
    Iterator& operator+=(difference_type steps) { return *this = *this + steps; }
    Iterator& operator-=(difference_type steps) { return *this += -steps; }
    Iterator& operator++() { return *this += 1; }
    Iterator& operator--() { return *this -= 1; }
    Iterator operator++(int) { return ++*this - 1; }
    Iterator operator--(int) { return --*this + 1; }
    Iterator operator+(difference_type steps) const { return {array_, index_ + steps}; }
    Iterator operator-(difference_type steps) const { return *this + -steps; }
    friend Iterator operator+(difference_type steps, Iterator place) { return place + steps; }
    difference_type operator-(Iterator other) const { return index_ - other.index_; }
    bool operator==(const Iterator& other) const { return index_ == other.index_; }
    std::strong_ordering operator<=>(const Iterator& other) const {
      return index_ <=> other.index_;
    }

   private:
    const SharedArray* array_ = nullptr;
    difference_type index_ = 0;
  };
  using value_type = T;
  using const_iterator = Iterator;

  SharedArray() = default;
  explicit SharedArray(std::size_t size, const T& value = {})
      : blocks_((size + block_size - 1) / block_size, SharedBlock<T>(block_size, value)),
        size_(size) {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return begin() + size_; }
  const T& operator[](std::size_t index) const {
    return blocks_[index / block_size][index % block_size];
  }
  const T& front() const { return (*this)[0]; }
  const T& back() const { return (*this)[size_ - 1]; }

  /// The reference is void once the array has been copied.
  T& edit(std::size_t index) { return blocks_[index / block_size].edit()[index % block_size]; }
  /// Leaves the block shared if the item has that value already.
  void set(std::size_t index, const T& item) {
    if ((*this)[index] != item) edit(index) = item;
  }
  T& push_back(const T& item) {
    if (size_ % block_size == 0) blocks_.emplace_back(block_size);
    return edit(size_++) = item;
  }

  /// Whether both have the same block at an index that both have. Its items are then equal.
  bool shares_with(const SharedArray& other, std::size_t index) const {
    return blocks_[index / block_size].shares_with(other.blocks_[index / block_size]);
  }

 private:
  /// Copying a block of 8 kB costs about as much as sharing ten.
  static constexpr std::size_t block_size =
      std::max(least_block_size, std::bit_floor(8192 / sizeof(T)));

  std::vector<SharedBlock<T>> blocks_;
  std::size_t size_ = 0;
};

/// Calls `visit(index)` up to `count`, but leaves out the blocks for which `is_shared(index)`.
template <class IsShared, class Visit>
void for_each_unshared(std::size_t count, IsShared is_shared, Visit visit) {
  for (std::size_t first = 0; first < count; first += least_block_size) {
    if (is_shared(first)) continue;
    for (std::size_t index = first; index < std::min(first + least_block_size, count); ++index)
      visit(index);
  }
}

}  // namespace weft
