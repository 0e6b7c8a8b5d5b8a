#include "core/scheduling/window.hpp"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

/// In a sample. Below this, chance decides whether a narrower window seems to help.
constexpr std::uint32_t always_tolerated = 8;

}  // namespace

void Window::set_limit(std::uint32_t limit) {
  if (std::exchange(limit_, limit) == limit) return;
  size_ = std::min(limit, first_size);
  tolerated_ = 0;
  trial_.reset();
}

bool Window::takes(std::size_t in_flight) {
  // A window that is mostly empty is not being tested.
  if (taken_ == sample_size || 2 * (in_flight + 1) < size_) return false;
  ++taken_;
  return true;
}

void Window::on_end(bool suffered) {
  suffered_ += suffered ? 1 : 0;
  if (++ended_ < sample_size) return;
  taken_ = ended_ = 0;
  judge(std::exchange(suffered_, 0));
}

void Window::judge(std::uint32_t suffered) {
  if (const auto trial = std::exchange(trial_, {}); trial && 3 * suffered > trial->suffered) {
    size_ = trial->size;
    tolerated_ = 2 * trial->suffered;
  } else if (suffered <= std::max(tolerated_, always_tolerated)) {
    size_ = std::min(limit_, size_ + std::max(size_ / 4, 1U));
    if (suffered == 0) tolerated_ = 0;
  } else if (size_ > narrowest) {
    trial_ = {size_, suffered};
    size_ = std::max(size_ / 4, narrowest);
  } else {
    tolerated_ = 2 * suffered;
  }
}

}  // namespace weft
