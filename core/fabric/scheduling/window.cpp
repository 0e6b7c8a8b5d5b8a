#include "core/fabric/scheduling/window.hpp"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

/// In a sample. Below this, chance decides whether a narrower window seems to help.
constexpr std::uint32_t always_tolerated = 8;
/// The fewest requests by which a size is judged while the window opens.
constexpr std::uint32_t shortest_round = 16;

}  // namespace

void Window::set_limit(std::uint32_t limit) {
  if (std::exchange(limit_, limit) == limit) return;
  size_ = std::min(limit, narrowest);
  opening_ = size_ < limit;
  tolerated_ = 0;
  trial_.reset();
  begin_sample();
}

void Window::begin_sample() {
  sample_ = std::max(sample_ + 1, no_sample + 1);
  taken_ = ended_ = suffered_ = 0;
}

std::uint32_t Window::needed() const {
  return opening_ ? std::max(size_, shortest_round) : sample_size;
}

Window::Sample Window::take(std::size_t in_flight) {
  // A window that is mostly empty is not being tested.
  if (taken_ == needed() || 2 * (in_flight + 1) < size_) return no_sample;
  ++taken_;
  return sample_;
}

void Window::on_end(Sample sample, bool suffered) {
  if (sample != sample_) return;
  suffered_ += suffered ? 1 : 0;
  // Where most suffer, the last may take long to end, and could change nothing.
  if (++ended_ < needed() && 2 * suffered_ <= needed()) return;
  if (opening_) {
    open_further(2 * suffered_ >= needed());
  } else {
    judge(suffered_);
  }
  begin_sample();
}

void Window::open_further(bool most_suffered) {
  size_ = most_suffered ? std::max(size_ / 2, narrowest) : std::min(2 * size_, limit_);
  opening_ = !most_suffered && size_ < std::min(limit_, opened_size);
}

void Window::judge(std::uint32_t suffered) {
  if (const auto trial = std::exchange(trial_, {}); trial && 3 * suffered > trial->suffered) {
    // Where most still suffer, the window may have been far too wide.
    if (2 * suffered > sample_size && size_ > narrowest) return try_narrower(*trial);
    size_ = trial->size;
    tolerated_ = 2 * trial->suffered;
  } else if (suffered <= std::max(tolerated_, always_tolerated)) {
    size_ = std::min(limit_, size_ + std::max(size_ / 4, 1U));
    // The tolerance follows a loss that has eased, slowly enough that chance does not move it far.
    tolerated_ = std::min(tolerated_, 3 * (tolerated_ + suffered) / 4);
  } else if (size_ > narrowest) {
    try_narrower({size_, suffered});
  } else {
    tolerated_ = 2 * suffered;
  }
}

void Window::try_narrower(Trial trial) {
  trial_ = trial;
  size_ = std::max(size_ / 4, narrowest);
}

}  // namespace weft
