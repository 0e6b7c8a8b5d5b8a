#include "core/inspect/capture.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace weft {
namespace {

using Spans = std::vector<std::pair<std::size_t, std::size_t>>;

/// The offsets and sizes of what is blanked in a MAD that has no zeros past its header.
Spans blanked(ManagementClass kind, std::uint16_t attribute) {
  std::vector<std::uint8_t> mad(mad_size, 0xee);
  const MadHeader header{.management_class = kind, .attribute = attribute};
  std::ranges::copy(bytes_of(header), mad.begin());
  const MadBytes shown = without_keys(mad);
  Spans spans;
  for (std::size_t at = sizeof header; at < mad_size; ++at) {
    if (shown[at] != 0) continue;
    if (spans.empty() || spans.back().first + spans.back().second != at) spans.emplace_back(at, 0);
    ++spans.back().second;
  }
  return spans;
}

// The offsets are those of the specification's tables.
TEST(Capture, BlanksEveryKeyAndNothingElse) {
  using enum ManagementClass;
  EXPECT_EQ(blanked(directed_route, 0x11), (Spans{{24, 8}}));
  EXPECT_EQ(blanked(directed_route, 0x15), (Spans{{24, 8}, {64, 8}}));
  EXPECT_EQ(blanked(lid_routed, 0x20), (Spans{{24, 8}, {72, 8}}));
  EXPECT_EQ(blanked(administration, 0x35), (Spans{{36, 8}}));
  EXPECT_EQ(blanked(administration, 0x12), (Spans{{36, 8}, {60, 8}, {132, 8}, {204, 8}}));
  EXPECT_EQ(blanked(administration, 0x31), (Spans{{36, 8}, {88, 16}}));
  EXPECT_EQ(blanked(ManagementClass{0x21}, 0x15), (Spans{{24, 8}}));
  EXPECT_EQ(blanked(ManagementClass{0x21}, 0x12), (Spans{{24, 8}, {64, 8}}));
}

}  // namespace
}  // namespace weft
