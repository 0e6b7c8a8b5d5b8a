#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace weft {

/// A registration that was made, replaced or removed.
template <class Item>
struct Edit {
  Item item;
  bool removed = false;
};

/// The changes to one kind of registration, in order, for the standbys.
template <class Item>
class EditLog {
 public:
  void added(const Item& item) { edits_.push_back({item, false}); }
  void removed(const Item& item) { edits_.push_back({item, true}); }

  /// The edits since the last call.
  std::vector<Edit<Item>> take() {
    taken_ += edits_.size();
    return std::exchange(edits_, {});
  }
  /// How many there have been.
  std::uint64_t count() const { return taken_ + edits_.size(); }

 private:
  std::vector<Edit<Item>> edits_;
  std::uint64_t taken_ = 0;
};

}  // namespace weft
