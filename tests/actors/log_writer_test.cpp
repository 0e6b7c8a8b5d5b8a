#include "actors/log_writer.hpp"

#include <gmock/gmock.h>

#include "config/text_file.hpp"
#include "tests/support/temporary_folder.hpp"

namespace weft {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

struct Remark {
  static constexpr EventKind kind{Topic::links, "remark", Severity::info};
  std::string words;
  Severity severity = Severity::info;

  std::string text() const { return words; }
  std::vector<Field> fields() const { return {}; }
};

class LogWriterTest : public ::testing::Test {
 protected:
  std::string content(std::string_view name = "log") const {
    Diagnostics diagnostics;
    return std::string(read_text_file(folder.path(name), diagnostics).value().text());
  }

  testing::TemporaryFolder folder;
  LogOptions options{.log_file = folder.path("log")};
};

TEST_F(LogWriterTest, EveryLineIsFlushedWithItsHeading) {
  options.log_prefix = "rail0";
  LogWriter writer(options, false);
  writer.write(Event(Remark{"one\ntwo"}));
  EXPECT_THAT(content(), MatchesRegex("[-0-9]+ [:.0-9]+[-+][0-9:]{5} rail0: info links: one\n"
                                      "[-0-9]+ [:.0-9]+[-+][0-9:]{5} rail0: info links: two\n"));
}

TEST_F(LogWriterTest, FlagsAreAMaskAndWarningsAlsoGoToStandardError) {
  LogWriter writer(options, false);
  ::testing::internal::CaptureStderr();
  writer.write(Event(Remark{"hidden", Severity::verbose}));
  writer.set_flags(log_flag::error | log_flag::verbose);
  writer.write(Event(Remark{"hidden"}));
  writer.write(Event(Remark{"detail", Severity::verbose}));
  writer.write(Event(Remark{"trouble", Severity::warning}));
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              AllOf(HasSubstr("trouble"), Not(HasSubstr("detail"))));
  EXPECT_THAT(content(),
              AllOf(HasSubstr("detail"), HasSubstr("trouble"), Not(HasSubstr("hidden"))));
}

TEST_F(LogWriterTest, AnOldLogIsKeptUnlessErasingIsAskedFor) {
  folder.write("log", "old\n");
  LogWriter(options, false).write(Event(Remark{"new"}));
  EXPECT_THAT(content(), StartsWith("old\n"));
  options.accum_log_file = false;
  LogWriter writer(options, false);
  writer.write(Event(Remark{"newer"}));
  writer.reopen();
  EXPECT_THAT(content(), MatchesRegex("[^\n]*newer\n"));
}

TEST_F(LogWriterTest, ReopeningFollowsARotation) {
  LogWriter writer(options, false);
  std::filesystem::rename(folder.path("log"), folder.path("log.1"));
  writer.write(Event(Remark{"before"}));
  writer.reopen();
  writer.write(Event(Remark{"after"}));
  EXPECT_THAT(content("log.1"), EndsWith("before\n"));
  EXPECT_THAT(content(), EndsWith("after\n"));
}

TEST_F(LogWriterTest, TheFileNeverPassesItsLimit) {
  options.log_max_size = 1;
  LogWriter writer(options, false);
  for (int line = 0; line < 30; ++line) {
    writer.write(Event(Remark{std::string(100'000, 'x') + std::to_string(line)}));
    EXPECT_LE(std::filesystem::file_size(options.log_file), 1U << 20);
  }
  EXPECT_THAT(content(), EndsWith("x29\n"));
}

TEST_F(LogWriterTest, ALogThatCannotBeOpenedIsAnError) {
  options.log_file = folder.path();
  EXPECT_THAT([&] { LogWriter(options, false); },
              ThrowsMessage<std::runtime_error>(HasSubstr("Is a directory; name another with -f")));
}

}  // namespace
}  // namespace weft
