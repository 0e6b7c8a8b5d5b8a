#include "config/option_texts.hpp"

#include <gmock/gmock.h>

#include <cstdlib>

#include "config/text_file.hpp"

namespace weft {
namespace {

TEST(OptionTexts, CompatibilityPageIsCurrent) {
  const std::string path = "docs/compatibility.md";
  if (std::getenv("WEFT_UPDATE_DOCS") != nullptr) {
    ASSERT_FALSE(write_file_atomically(path, compatibility_page()));
  }
  Diagnostics diagnostics;
  const auto page = read_text_file(path, diagnostics);
  ASSERT_TRUE(page) << diagnostics.to_string();
  EXPECT_EQ(page->text(), compatibility_page()) << "run WEFT_UPDATE_DOCS=1 build/bin/test_config";
}

}  // namespace
}  // namespace weft
