#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>

#include "core/fabric/mad/mad.hpp"

namespace weft {

using Bytes = std::array<std::uint8_t, mad_size>;

/// Calls `check` with enough random packets that a misplaced bit cannot go unseen.
inline void for_random_bytes(const std::function<void(Bytes&)>& check) {
  std::mt19937 random(1);
  for (int round = 0; round < 40 && !::testing::Test::HasFailure(); ++round) {
    Bytes bytes{};
    std::ranges::generate(bytes, std::ref(random));
    check(bytes);
  }
}

}  // namespace weft
