#include "config/torus_file.hpp"

#include <gmock/gmock.h>

#include <random>

#include "tests/unit/torus/torus_rig.hpp"

namespace weft::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr std::string_view sample =
    "# Two seeds.\n"
    "torus 1 4 5\n"
    "yp_link 0x200000 0x200005  # up\n"
    "ym_link 0x200000 0x20000f\n"
    "zp_link 0x200000 0x200001\n"
    "next_seed\n"
    "yp_link 0x20000b 0x200010\n"
    "ym_link 0x20000b 0x200006\n"
    "zp_link 0x20000b 0x20000c\n"
    "y_dateline -2\n"
    "z_dateline 4\n"
    "port_order 7 10 8 7\n"
    "portgroup_max_ports 20\n"
    "portgroup_max_ports 24\n"
    "max_changes 5\n";

std::optional<TorusConfig> parse(std::string_view text) {
  Diagnostics diagnostics;
  return parse_torus_file({"t", text}, diagnostics);
}

std::string complaints(std::string_view text) {
  Diagnostics diagnostics;
  const auto config = parse_torus_file({"t", text}, diagnostics);
  EXPECT_NE(config.has_value(), diagnostics.has_errors()) << text;
  return diagnostics.to_string();
}

TEST(TorusFile, ReadsEveryKeyword) {
  ASSERT_EQ(complaints(sample), "");
  const TorusConfig config = *parse(sample);
  EXPECT_THAT(config.grid.radix, ElementsAre(1, 4, 5));
  ASSERT_EQ(config.seeds.size(), 2);
  EXPECT_EQ(config.seeds[0].neighbours[index_of(torus::Direction::y_minus)], Guid{0x20000f});
  EXPECT_EQ(config.seeds[1].common, Guid{0x20000b});
  EXPECT_THAT(config.seeds[1].position, ElementsAre(0, 2, 1));
  EXPECT_THAT(config.port_order, ElementsAre(7, 10, 8));
  EXPECT_EQ(config.portgroup_max_ports, 24);
  EXPECT_EQ(config.max_changes, 5);
  EXPECT_EQ(parse(format_torus_file(config)), config);
}

TEST(TorusFile, SuffixesOpenAndCloseDimensions) {
  const std::string seed = "\nxp_link 1 2\nyp_link 1 3\nzp_link 1 4";
  EXPECT_THAT(parse("mesh 3T 4 5" + seed)->grid.closed, ElementsAre(true, false, false));
  EXPECT_EQ(parse("mesh 3T 4 5" + seed), parse("torus 3 4M 5m" + seed));
}

TEST(TorusFile, AnyWayOfSavingGivesTheSameResult) {
  std::string windows = "\xef\xbb\xbf";
  std::string shouted;
  for (const char letter : sample) {
    windows += letter == '\n' ? "  \r\n" : letter == ' ' ? "\t" : std::string(1, letter);
    shouted += static_cast<char>(std::toupper(letter));
  }
  shouted.pop_back();
  EXPECT_EQ(parse(windows), parse(sample));
  EXPECT_EQ(parse(shouted), parse(sample));
}

TEST(TorusFile, WhatOpenSmIgnoresIsAWarning) {
  const std::string text = "max_changes 3\ntorus 5 1 1 rack A\nxp_link 1 2\nzp_link 1 3\nnext_seed";
  EXPECT_TRUE(parse(text));
  EXPECT_THAT(complaints(text), StartsWith("t:2:13: warning: the rest of this line is ignored"));
  EXPECT_THAT(complaints(text), HasSubstr("t:4:1: warning: the z radix is 1"));
}

TEST(TorusFile, EachFaultHasItsLineAndCause) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"", "t: the file has no torus or mesh line"},
      {"torus 5 5 1", "t: the file has no seed links"},
      {"xp_link 1 2", "t:1:1: torus or mesh must come before"},
      {"torus 5 5", "t:1:9: the z radix (1 if it is unused) must follow"},
      {"torus 5x5x5", "t:1:7: the x radix must be a number"},
      {"torus 5 0 5", "t:1:9: the y radix must be a number from 1"},
      {"torus 100 100 100", "t:1:1: this shape has 1000000 switches"},
      {"torus 5 1 1\nmesh 5 1 1", "t:2:1: the shape was given on line 1"},
      {"torus 5 1 1\nxp_lnk 1 2", "did you mean xp_link?"},
      {"torus 5 1 1\nxp_link 1", "t:2:9: a second switch GUID must follow"},
      {"torus 5 1 1\nxp_link 1 0002c90200412740", "t:2:11: \"0002c90200412740\" is not a GUID"},
      {"torus 5 1 1\nxp_link 1 0000000000200001", "is not a GUID"},
      {"torus 5 1 1\nxp_link 1 1", "t:2:11: a link must join two"},
      {"torus 5 1 1\nxp_link 1 2\nxp_link 1 3", "t:3:1: this link was given on line 2"},
      {"torus 5 5 1\nxp_link 1 2\nyp_link 2 3", "t:3:9: all links of a seed must leave one switch"},
      {"torus 5 5 1\nxp_link 1 2\nyp_link 1 2", "t:3:11: this switch has another place"},
      {"torus 2 1 1\nxp_link 1 2\nxm_link 1 3", "t:3:11: with radix 2"},
      {"torus 5 5 1\nxp_link 1 2", "t:2:1: this seed needs yp_link or ym_link"},
      {"torus 4 1 1\nxp_link 1 2", "t:2:1: this seed needs both xp_link and xm_link"},
      {"mesh 5 1 1\nxm_link 1 2", "t:2:1: this link leads off the end"},
      {"torus 5 1 1\nx_dateline -5", "t:2:12: the position must be a number from -4 to 4"},
      {"torus 5 1 1\nx_dateline 1\nx_dateline 2", "t:3:1: this dateline was given on line 2"},
      {"torus 5 1 1\nport_order 1 300", "t:2:14: a port must be a number from 0 to 254"},
      {"torus 5 1 1\nport_order 1, 2", "t:2:12: a port must be"},
      {"torus 5 1 1\nportgroup_max_ports 0", "t:2:21: portgroup_max_ports must be"}};
  for (const auto& [text, expected] : cases) {
    EXPECT_FALSE(parse(text)) << text;
    EXPECT_THAT(complaints(text), HasSubstr(std::string(expected)));
  }
}

TEST(TorusFile, AMangledFileIsRefusedOrSafeToRouteWith) {
  TorusRig rig({4, 2, 3}, "ttm");
  rig.config.seeds.push_back(rig.seed_at({2, 1, 1}));
  const std::string clean = format_torus_file(rig.config);
  constexpr std::string_view alphabet = "0123459mtxyzp -#\n";
  std::mt19937 random(1);
  unsigned accepted = 0;
  for (unsigned round = 0; round < 1500; ++round) {
    std::string text = clean;
    for (unsigned edit = 0; edit <= round % 2; ++edit) {
      text.replace(random() % text.size(), random() % 2, 1, alphabet[random() % alphabet.size()]);
    }
    complaints(text);
    const auto config = parse(text);
    if (!config) continue;
    ++accepted;
    EXPECT_EQ(parse(format_torus_file(*config)), config) << text;
    rig.config = *config;
    const RoutingPlan plan = rig.plan();
    EXPECT_TRUE(plan.routed() || !plan.refusals.front().unproven) << text;
    EXPECT_THAT(verdict_of(plan), ::testing::Not(HasSubstr("internal error"))) << text;
  }
  EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace weft::testing
