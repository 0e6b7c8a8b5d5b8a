#include "core/base/text.hpp"

#include <gtest/gtest.h>

#include "core/base/source_text.hpp"

namespace weft {
namespace {

TEST(Text, EveryByteBecomesPrintableAscii) {
  for (int byte = 0; byte < 256; ++byte) {
    for (const char shown : printable(std::string(1, static_cast<char>(byte)))) {
      EXPECT_TRUE(shown >= ' ' && shown <= '~') << byte;
    }
  }
  EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
}

TEST(Text, NumbersAreWholeWords) {
  EXPECT_EQ(parse_number("0x1F"), 31U);
  EXPECT_EQ(parse_number("0"), 0U);
  EXPECT_EQ(parse_number("010"), 8U);
  for (const auto* word : {"", "0x", "12x", "-1", "08", "1 ", "0x10000000000000000"}) {
    EXPECT_EQ(parse_number(word), std::nullopt) << word;
  }
}

TEST(Text, SuggestsOnlyCloseWords) {
  const std::array<std::string_view, 2> known{"ftree", "minhop"};
  EXPECT_EQ(closest_word("ftre", known), "ftree");
  EXPECT_EQ(closest_word("dragonfly", known), std::nullopt);
}

TEST(Text, GidsRoundTrip) {
  EXPECT_EQ(to_string(*parse_gid("ff12:401b:ffff::ffff:ffff")), "ff12:401b:ffff::ffff:ffff");
  EXPECT_EQ(parse_gid("ff12"), std::nullopt);
}

TEST(SourceText, SavedFormsGiveTheSameText) {
  for (const auto* bytes : {"a b\nc\n", "a b\r\nc\r\n", "a b\rc",
                            "\xef\xbb\xbf"
                            "a\xc2\xa0"
                            "b\nc"}) {
    EXPECT_EQ(SourceText("f", bytes).text(), "a b\nc\n");
  }
}

TEST(SourceText, ErrorsShowTheLineAndColumn) {
  const SourceText source("site.conf", "qos TRUE\nlmc\t9\n");
  Diagnostics diagnostics;
  diagnostics.error(source.locate(split(source.lines()[1])[1]), "too large", "use 0 to 7");
  EXPECT_EQ(diagnostics.to_string(),
            "site.conf:2:5: too large\n    lmc 9\n        ^\n  hint: use 0 to 7\n");
}

}  // namespace
}  // namespace weft
