#include "control/history/times.hpp"

#include <gtest/gtest.h>

namespace weft::history {
namespace {

/// In central Europe, on the day after the clocks have gone forward.
class Times : public ::testing::Test {
 protected:
  Times() { use_zone("CET-1CEST,M3.5.0,M10.5.0/3"); }
  ~Times() override { use_zone("UTC"); }

  static void use_zone(const char* zone) {
    setenv("TZ", zone, 1);
    tzset();
  }

  const Moment now =
      std::chrono::sys_days(std::chrono::year(2026) / 3 / 29) + std::chrono::hours(10);
};

TEST_F(Times, AreReadAsPeopleTypeThem) {
  for (const auto& [text, meant] : std::vector<std::pair<const char*, const char*>>{
           {"now", "2026-03-29T10:00:00.000000Z"},
           {"90m", "2026-03-29T08:30:00.000000Z"},
           {"-2h", "2026-03-29T08:00:00.000000Z"},
           {" 1 day 2 hours ago ", "2026-03-28T08:00:00.000000Z"},
           {"1w", "2026-03-22T10:00:00.000000Z"},
           {"4000000000w", "1970-01-01T00:00:00.000000Z"},
           {"11:30", "2026-03-29T09:30:00.000000Z"},
           {"14:00", "2026-03-28T13:00:00.000000Z"},
           {"9:05:07 UTC", "2026-03-29T09:05:07.000000Z"},
           {"Today", "2026-03-28T23:00:00.000000Z"},
           {"yesterday 2:00", "2026-03-28T01:00:00.000000Z"},
           {"2026-01-02", "2026-01-01T23:00:00.000000Z"},
           {"2026-07-02 14:00", "2026-07-02T12:00:00.000000Z"},
           {"2026-01-02T14:00:05.25Z", "2026-01-02T14:00:05.250000Z"},
           {"2026-01-02 14:00:05 -05:30", "2026-01-02T19:30:05.000000Z"}})
    EXPECT_EQ(control::utc_text(parse_time(text, now)), meant) << text;
}

TEST_F(Times, ThatCouldBeMisreadAreRefused) {
  for (const char* text :
       {"", "2", "1.5h", "1 month", "1M", "5ms", "01/02/2026", "26-01-02", "25:00", "2026-02-30",
        "9999-01-01", "2:00 pm", "14:00 CET", "Z", "2026-01-02x"})
    EXPECT_THROW(parse_time(text, now), control::Refused) << text;
}

}  // namespace
}  // namespace weft::history
