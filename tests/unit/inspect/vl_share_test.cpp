#include "core/inspect/vl_share.hpp"

#include <gtest/gtest.h>

namespace weft {
namespace {

TEST(VlShare, TheHighLimitSplitsTheLinkAndWeightsSplitEachPart) {
  Arbitration arbitration;
  arbitration.high = {{{Vl{2}, 16}}};
  arbitration.low = {{{Vl{0}, 64}, {Vl{1}, 96}, {Vl{1}, 96}}};
  const auto share = [&](std::uint8_t limit, std::uint8_t vl) {
    constexpr Mtu two_kilobytes{4};
    arbitration.high_limit = limit;
    return vl_share(arbitration, Vl{vl}, two_kilobytes).share;
  };
  EXPECT_DOUBLE_EQ(share(0, 2), 0.5);
  EXPECT_DOUBLE_EQ(share(0, 1), 0.375);
  EXPECT_DOUBLE_EQ(share(2, 2), 0.8);
  EXPECT_DOUBLE_EQ(share(255, 2), 1);
  EXPECT_DOUBLE_EQ(share(255, 0), 0);
  arbitration.high = {};
  EXPECT_DOUBLE_EQ(share(255, 0), 0.25);
  EXPECT_DOUBLE_EQ(share(255, 3), 0);
}

}  // namespace
}  // namespace weft
