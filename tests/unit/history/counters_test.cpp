#include <gmock/gmock.h>

#include <random>

#include "core/inspect/names.hpp"
#include "tests/unit/history/history_rig.hpp"

namespace weft::history {
namespace {

TEST(Usage, ErrorsComeBackExactlyAndTheRestWithinOnePartIn2048) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 10; ++round) {
    UsageBlock block{};
    for (Usage& usage : block) {
      if (random() % 4 == 0) continue;
      usage.milliseconds = random() % 2 == 0 ? 180'000 : 1 + random() % 100'000'000;
      for (std::uint64_t& count : usage.counts) count = random() >> 2 >> random() % 64;
    }
    UsageBlock read{};
    ASSERT_TRUE(add_packed(pack(block), read));
    for (std::size_t at = 0; at < block.size(); ++at) {
      ASSERT_NEAR(read[at].milliseconds, block[at].milliseconds, block[at].milliseconds / 2048.0);
      for (const PortCounter counter : all_port_counters) {
        const auto [least, most] = std::minmax(read[at].counts[counter], block[at].counts[counter]);
        ASSERT_LE(most - least, counts_errors(counter) ? 0 : most / 2048) << to_string(counter);
      }
    }
  }
}

TEST(Usage, TheStoredFormNeverChanges) {
  UsageBlock block{};
  EXPECT_EQ(pack(block), "");
  block[1].milliseconds = block[2].milliseconds = 180'000;
  block[1].counts[PortCounter::transmit_data] = 5;
  block[1].counts[PortCounter::symbol_errors] = 300;
  block[2].counts[PortCounter::qp1_dropped] = 1;
  const std::string bytes("\0\x61\x05\0\x7e\x21\xac\x02\x80\x80\x10\x01", 12);
  EXPECT_EQ(pack(block), bytes);
  EXPECT_FALSE(add_packed(bytes.substr(0, 7), block));
  EXPECT_FALSE(add_packed(std::string(ports_per_block + 1, '\0'), block));
}

TEST(Usage, SumsOfHugeCountsDoNotWrap) {
  UsageBlock block{};
  block[0].milliseconds = 1;
  block[0].counts.fill(UINT64_MAX);
  UsageBlock sums{};
  for (int round = 0; round < 5; ++round) ASSERT_TRUE(add_packed(pack(block), sums));
  EXPECT_THAT(sums[0].counts, ::testing::Each(1ULL << 62));
}

TEST_F(HistoryTest, EachCountIsThereOnceAtEveryResolution) {
  std::mt19937 random(2);
  std::map<Moment, std::uint64_t> counted;
  const PortIndex bad = port("leaf-1", 3);
  const Moment begin = now;
  while (now < begin + 24h * 34) {
    const bool is_recent = now > begin + 24h * 33 + 12h;
    const std::uint64_t errors = 1 + random() % 1000;
    if (random() % 200 == 0) {
      now += 5h;
      store.emplace(path, 1 << 30);
    }
    poll(1s * (is_recent ? 180 : 600 + random() % 12'000), [&](PortIndex at, PortSample& sample) {
      if (at == bad) sample.increase[PortCounter::symbol_errors] = errors;
    });
    counted[now] = errors;
  }
  for (int round = 0; round < 40; ++round) {
    const Moment since = now - 1s * (random() % (3'000'000 >> round % 10) + 600);
    const Moment until = round % 2 == 0 ? now : since + (now - since) / 2;
    const Json range{{"since", control::utc_text(since)}, {"until", control::utc_text(until)}};
    Json fields = range;
    fields.update({{"port", "leaf-1/3"}, {"step", std::array{"poll", "1h", "1d"}[round % 3]}});
    const Json series = ask(answer_counters, fields);
    if (series["samples"].empty()) continue;
    const std::string first = series["samples"].front()["since"];
    const std::string last = series["samples"].back()["until"];
    std::uint64_t expected = 0;
    for (const auto& [time, errors] : counted) {
      const std::string text = control::utc_text(time);
      const bool is_shown = text > first && text <= last;
      ASSERT_TRUE(is_shown || time <= since || time > until) << text << range;
      expected += is_shown ? errors : 0;
    }
    ASSERT_EQ(series["total"]["errors"], expected) << range;
    fields = range;
    fields["by"] = "errors";
    ASSERT_EQ(ask(answer_top, fields)["ports"].at(0)["errors"], expected) << range;
  }
  const auto rows = [&](const char* since, const char* until) {
    const Json fields{{"port", "leaf-1/3"}, {"step", "poll"}, {"since", since}, {"until", until}};
    return ask(answer_counters, fields)["samples"].size();
  };
  EXPECT_EQ(rows("1h", "now"), 20U);
  EXPECT_LE(rows("10h", "9h"), 5U);
  EXPECT_LE(rows("34d", "33d"), 2U);
}

TEST_F(HistoryTest, RatesAreOfTheTimeInWhichAPortWasMeasured) {
  for (const bool is_read : {true, false, true, true}) {
    poll(2s, [&](PortIndex at, PortSample& sample) {
      if (at != port("leaf-1", 3)) return;
      if (!is_read) sample.interval = {};
      sample.increase[PortCounter::transmit_data] = is_read ? 1U << 28 : 0;
    });
  }
  const Json answer = ask(answer_counters, {{"port", "leaf-1/3"}});
  EXPECT_EQ(answer["samples"].size(), 3U);
  EXPECT_EQ(answer["total"]["seconds"], 6);
  EXPECT_DOUBLE_EQ(answer["total"]["transmit_gbps"], (1ULL << 28) * 32 / 2e9);
  EXPECT_EQ(answer["peer"]["name"], "spine-0");
  EXPECT_THROW(ask(answer_counters, {{"port", "leaf-1"}}), BadName);
}

TEST_F(HistoryTest, TopRanksTheLastPollOrATimeAndKnowsPortsThatHaveLeft) {
  subnet = testing::make_subnet(survey(testing::blueprint_of("ft2:16")));
  EXPECT_THROW(ask(answer_top), control::Refused);
  const auto names = [&](const Json& fields) {
    std::vector<std::string> all;
    const Json answer = ask(answer_top, fields);
    for (const Json& row : answer["ports"]) all.push_back(row["port"]["name"]);
    return all;
  };
  const std::map<PortIndex, std::array<unsigned, 2>> waits{
      {port("host-100", 1), {900, 0}}, {port("leaf-9", 2), {0, 50}}, {port("spine-3", 1), {5, 70}}};
  for (const int round : {0, 1}) {
    poll(60s, [&](PortIndex at, PortSample& sample) {
      if (waits.contains(at)) sample.increase[PortCounter::transmit_wait] = waits.at(at)[round];
    });
  }
  using ::testing::ElementsAre;
  EXPECT_THAT(names({{"by", "wait"}}), ElementsAre("spine-3", "leaf-9"));
  EXPECT_THAT(names({{"by", "errors"}}), ElementsAre());
  EXPECT_THAT(names({{"by", "wait"}, {"node", "leaf-*"}}), ElementsAre("leaf-9"));
  subnet = nullptr;
  EXPECT_THAT(names({{"by", "portxmitwait"}, {"since", "1h"}, {"limit", 2}}),
              ElementsAre("host-100", "spine-3"));
  EXPECT_EQ(ask(answer_counters, {{"port", "host-100"}})["total"]["counters"]["PortXmitWait"], 900);
}

TEST_F(HistoryTest, ASmallLimitCostsResolutionBeforeItCostsCounts) {
  subnet = testing::make_subnet(survey(testing::blueprint_of("ft2:16")));
  store.emplace(path, 1 << 20);
  for (int round = 0; round < 160; ++round) {
    poll(20s, [](PortIndex, PortSample& sample) { sample.increase.fill(1); });
    ASSERT_LE(size(), 1U << 20);
  }
  const Json answer =
      ask(answer_counters, {{"port", "host-100"}, {"since", "1d"}, {"step", "poll"}});
  EXPECT_EQ(answer["total"]["counters"]["SymbolErrorCounter"], 160);
  EXPECT_LT(answer["samples"].size(), 100U);
}

}  // namespace
}  // namespace weft::history
