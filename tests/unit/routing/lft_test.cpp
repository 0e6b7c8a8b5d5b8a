#include "core/stages/routing/lft.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace weft {
namespace {

TEST(Lft, EachCopyHoldsWhatAPlainOneWould) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    const std::size_t blocks = 1 + seed % 9;
    std::vector tables(4, Lft(blocks));
    std::vector plain(4, std::vector(blocks * sizeof(LftBlock), no_route));
    for (int step = 0; step < 100; ++step) {
      const std::size_t own = random() % 4;
      const std::size_t other = random() % 4;
      const std::size_t lid = random() % plain[own].size();
      const auto port = static_cast<PortNumber>(random());
      switch (random() % 12) {
        case 0: tables[own].edit()[lid] = plain[own][lid] = port; break;
        case 1: ASSERT_TRUE(std::ranges::equal(tables[own].read(), plain[own])) << seed; break;
        case 2:
        case 3: std::tie(tables[own], plain[own]) = std::pair(tables[other], plain[other]); break;
        default: tables[own].set(lid, plain[own][lid] = port);
      }
      ASSERT_EQ(tables[own] == tables[other], plain[own] == plain[other]) << seed;
      std::vector<std::uint16_t> unlike;
      for (std::size_t block = 0; block < blocks; ++block) {
        if (!same_block(block_in(plain[own], block), block_in(plain[other], block)))
          unlike.push_back(block);
      }
      ASSERT_EQ(tables[own].blocks_unlike(tables[other]), unlike) << seed;
      ASSERT_EQ(tables[other].entry(lid), plain[other][lid]) << seed;
      for (std::size_t block = 0; block < blocks; ++block)
        ASSERT_TRUE(same_block(tables[other].block(block), block_in(plain[other], block))) << seed;
    }
  }
}

TEST(Lft, AnEditedCopySharesItsOtherBlocks) {
  Lft table(8);
  table.set(70, 1);
  Lft copy = table;
  copy.set(200, 2);
  for (std::size_t block = 0; block < 8; ++block)
    EXPECT_EQ(copy.block(block).data() == table.block(block).data(), block != 3) << block;
}

}  // namespace
}  // namespace weft
