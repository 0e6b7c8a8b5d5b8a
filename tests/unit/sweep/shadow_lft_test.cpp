#include "core/stages/routing/install/shadow_lft.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace weft {
namespace {

using Row = std::vector<PortNumber>;

/// Blocks of few kinds, so that they are often equal.
Row random_row(std::size_t blocks, std::mt19937& random) {
  constexpr std::array<PortNumber, 3> ports{1, 2, no_route};
  Row row;
  for (; blocks > 0; --blocks) row.insert(row.end(), sizeof(LftBlock), ports[random() % 3]);
  return row;
}

TEST(ShadowLft, HoldsWhatAPlainCopyWouldWhateverItShares) {
  unsigned shared = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    ShadowLft table;
    table.resize(2);
    Row ports(2 * sizeof(LftBlock), no_route);
    std::vector<bool> known(2);
    for (int step = 0; step < 60; ++step) {
      const std::size_t number = random() % known.size();
      const unsigned action = random() % 10;
      if (action == 0) {
        known.resize(1 + random() % 3);
        ports.resize(known.size() * sizeof(LftBlock), no_route);
        table.resize(known.size());
      } else if (action == 1) {
        known[number] = false;
        table.doubt(number);
      } else if (action < 6) {
        const Row content = random_row(1, random);
        std::ranges::copy(content, &ports[number * sizeof(LftBlock)]);
        known[number] = true;
        table.learn(number, block_in(content, 0));
      } else {
        const Row entries = action < 8 ? ports : random_row(known.size(), random);
        Lft row(known.size());
        std::ranges::copy(entries, row.edit().begin());
        table.follow(row);
        const bool holds_all = entries == ports && std::ranges::count(known, false) == 0;
        EXPECT_EQ(table.is_settled(), holds_all);
        EXPECT_TRUE(!holds_all || table.own().empty());
        shared += holds_all ? 1 : 0;
      }
      for (std::size_t block = 0; block < known.size(); ++block) {
        ASSERT_EQ(table.is_known(block), known[block]) << seed;
        ASSERT_TRUE(same_block(table.block(block), block_in(ports, block))) << seed;
      }
    }
  }
  EXPECT_GT(shared, 300U);
}

}  // namespace
}  // namespace weft
