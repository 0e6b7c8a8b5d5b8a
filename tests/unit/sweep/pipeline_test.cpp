#include "core/sweep/pipeline.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace weft {
namespace {

TEST(StageTable, EachInputIsTheOutputOfAnEarlierRowAndNoNameIsUsedTwice) {
  std::set<std::string_view> outputs;
  std::set<std::string_view> names;
  for (const StageRow& stage : stage_table()) {
    for (const std::string_view input : stage.inputs)
      EXPECT_TRUE(outputs.contains(input)) << stage.name << " needs " << input;
    EXPECT_TRUE(outputs.insert(stage.output).second) << stage.output;
    EXPECT_TRUE(names.insert(stage.name).second) << stage.name;
  }
}

/// Ends running stages in a random order, and fails some. Returns the outputs that were made.
std::set<std::string_view> play_pipeline(Pipeline& pipeline, std::mt19937& random,
                                         std::set<std::string_view>& started) {
  std::set<std::string_view> made;
  for (;;) {
    while (const StageRow* stage = pipeline.start_next()) {
      for (const std::string_view input : stage->inputs) EXPECT_TRUE(made.contains(input));
      EXPECT_TRUE(started.insert(stage->name).second);
    }
    const std::vector<const StageRow*> running = pipeline.running();
    if (running.empty()) return made;
    std::set<std::string_view> busy;
    for (const StageRow* stage : running) EXPECT_TRUE(busy.insert(stage->actor).second);
    const StageRow& ended = *running[random() % running.size()];
    const bool failed = random() % 6 == 0;
    if (!failed) made.insert(ended.output);
    pipeline.finish(ended.name, {.failed = failed});
  }
}

TEST(Pipeline, OfAnyTableExactlyTheStagesThatGetTheirInputsRunOnceAndOneAtATimeForEachActor) {
  static constexpr std::string_view words = "abcdefghij";
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<StageRow> table;
    for (std::size_t row = 0; row < words.size(); ++row) {
      const std::string_view word = words.substr(row, 1);
      table.push_back({.name = word, .output = word, .actor = words.substr(random() % 3, 1)});
      for (std::size_t earlier = 0; earlier < row; ++earlier) {
        if (random() % 4 == 0) table.back().inputs.push_back(table[earlier].output);
      }
    }
    Pipeline pipeline({}, table);
    std::set<std::string_view> started;
    const std::set<std::string_view> made = play_pipeline(pipeline, random, started);
    for (const StageRow& stage : table) {
      const auto is_made = [&](std::string_view input) { return made.contains(input); };
      EXPECT_EQ(started.contains(stage.name), std::ranges::all_of(stage.inputs, is_made)) << seed;
    }
  }
}

TEST(Pipeline, OnlyTheFailuresOfStagesThatGateLinksKeepAPortFromActivation) {
  const std::vector<StageRow> table{{.name = "gate", .actor = "a", .gates_links = true},
                                    {.name = "optional", .actor = "b"}};
  Pipeline pipeline({}, table);
  while (pipeline.start_next() != nullptr) {
  }
  pipeline.finish("gate", {.report = {.failures = {{PortIndex{1}}}}});
  pipeline.finish("optional", {.report = {.failures = {{PortIndex{2}}}}});
  EXPECT_EQ(pipeline.data().unready, std::vector{PortIndex{1}});
  EXPECT_EQ(pipeline.data().report.failures.size(), 2);
}

}  // namespace
}  // namespace weft
