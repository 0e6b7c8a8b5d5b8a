#include <gmock/gmock.h>

#include <random>

#include "config/node_name_map.hpp"
#include "config/prefix_routes_file.hpp"

namespace weft {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

template <class Parse>
auto accepted(Parse parse, std::string_view text) {
  Diagnostics diagnostics;
  auto result = parse(SourceText("f", text), diagnostics);
  EXPECT_EQ(diagnostics.to_string(), "") << text;
  return result;
}

template <class Parse>
std::string refusal(Parse parse, std::string_view text) {
  Diagnostics diagnostics;
  parse(SourceText("f", text), diagnostics);
  return diagnostics.has_errors() ? diagnostics.to_string() : "accepted";
}

TEST(NodeNameMap, SavedAndTypedFormsGiveTheCleanResult) {
  const NodeNames clean{{Guid{0xa1}, "leaf #1"}, {Guid{0xb2}, "spine 2"}};
  for (const char* form : {"0xa1 \"leaf #1\"\n0xb2 \"spine 2\"\n",
                           "\xef\xbb\xbf# rack 1\r\n0X00A1\t\"leaf #1\" # top\r\n\r\n0xb2 spine 2",
                           "  0xa1\"leaf #1\"\n0xb2  spine 2 # mid\n0xb2 \"spine 2\"\n"}) {
    EXPECT_EQ(accepted(parse_node_name_map, form), clean);
  }
}

TEST(NodeNameMap, FaultsNameTheirLine) {
  for (const char* line : {"leaf 0x1", "0123 \"a\"", "0x1", "0x1 \"a", "0x1 \"a\" b", "0x1 \"\""}) {
    EXPECT_THAT(refusal(parse_node_name_map, std::string("0x2 b\n") + line),
                AllOf(HasSubstr("f:2:"), HasSubstr("expected")));
  }
}

TEST(NodeNameMap, TheFirstOfTwoNamesHolds) {
  Diagnostics diagnostics;
  EXPECT_EQ(parse_node_name_map(SourceText("f", "0x1 a\n0x1 b"), diagnostics).at(Guid{1}), "a");
  EXPECT_THAT(diagnostics.to_string(), HasSubstr("f:2:"));
}

TEST(PrefixRoutesFile, SavedAndTypedFormsGiveTheCleanResult) {
  const PrefixRoutes clean{{0xfec0'0000'0000'0001, Guid{0x300011}}, {}};
  for (const char* form : {"0xfec0000000000001 0x300011\n* *\n",
                           "\xef\xbb\xbf\tFEC0000000000001\t00300011 # east\r\n\r\n0 0X0"}) {
    EXPECT_EQ(accepted(parse_prefix_routes, form), clean);
  }
}

TEST(PrefixRoutesFile, FaultsNameTheirLine) {
  for (const char* line : {"*", "1 2 3", "fec0:: *", "* 0x", "* 11112222333344445"}) {
    EXPECT_THAT(refusal(parse_prefix_routes, std::string("* 1\n") + line),
                AllOf(HasSubstr("f:2:"), HasSubstr("expected")));
  }
  std::string many;
  for (std::size_t i = 0; i <= prefix_route_limit; ++i) many += "* *\n";
  EXPECT_THAT(refusal(parse_prefix_routes, many), HasSubstr("more than 4096 routes"));
}

TEST(SmallFilesProperty, ALineIsTakenOrRefusedButNeverLost) {
  const std::array pieces{"0x1f", "0x", " ", " ", "\t", "\"", "*", "a", "#", "\x1b"};
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string line;
    for (unsigned count = random() % 6; count > 0; --count)
      line += pieces[random() % pieces.size()];
    const std::size_t expected = without_comment(line).empty() ? 0 : 1;
    if (refusal(parse_node_name_map, line) == "accepted") {
      EXPECT_EQ(accepted(parse_node_name_map, line).size(), expected) << line;
    }
    if (refusal(parse_prefix_routes, line) == "accepted") {
      EXPECT_EQ(accepted(parse_prefix_routes, line).size(), expected) << line;
    }
  }
}

}  // namespace
}  // namespace weft
