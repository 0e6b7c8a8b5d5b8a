#include "core/stages/links/link_history.hpp"

#include <gtest/gtest.h>

#include "core/cluster/replication/takeover_state.hpp"
#include "messages/events/fabric.hpp"
#include "tests/actors/operator.hpp"

namespace weft::testing {
namespace {

std::size_t links_in_state(World& world, const TestDaemon& daemon, std::string_view state) {
  const Json links = Operator(world, daemon).ask("links", {{"faults", true}})["links"];
  return std::ranges::count_if(links, [state](const Json& link) { return link["state"] == state; });
}

TEST(LinkHistory, LostLinksQuarantinesAndFlapCountsOutliveARestartAndAHandover) {
  for (const bool restarts : {true, false}) {
    const TemporaryFolder cache;
    World world("ft2:8");
    TestDaemon& first =
        world.bring_up({.options = "sm_priority 9", .cache_dir = cache.path(), .member = "a"});
    TestDaemon* next =
        restarts ? nullptr : &world.bring_up({.seat = world.fabric().seat(9), .member = "b"});
    const auto flap = [&world](std::string_view cable, int times) {
      for (int flaps = 0; flaps < times; ++flaps) {
        for (const char* verb : {"pull", "plug"}) {
          world.apply(fmt::format("{} {}", verb, cable));
          world.run_for(500ms);
        }
      }
    };
    world.apply("pull leaf-5 5");
    flap("leaf-3 7", 2);
    flap("leaf-1 6", 3);
    ASSERT_EQ(links_in_state(world, first, "quarantined"), 1U);
    first.stop(true);
    if (restarts) next = &world.start({.cache_dir = cache.path()});
    world.run_for(2s);
    EXPECT_EQ(links_in_state(world, *next, "down"), 1U) << next->log();
    EXPECT_EQ(links_in_state(world, *next, "quarantined"), 1U) << next->log();
    flap("leaf-3 7", 1);
    EXPECT_EQ(links_in_state(world, *next, "quarantined"), 2U);

    world.apply("plug leaf-5 5");
    world.run_for(15s);
    EXPECT_EQ(world.faults(), "");
    EXPECT_EQ(links_in_state(world, *next, "down"), 0U);
  }
}

TEST(LinkHistory, ANewMasterListsTheLinkThatEndedTheLast) {
  World world("ft2:4");
  world.bring_up({.options = "sm_priority 9", .member = "a"});
  const TestDaemon& next = world.bring_up({.seat = world.fabric().seat(5), .member = "b"});
  world.run_for(2s);
  world.apply("pull host-0 1");
  world.run_for(10s);
  EXPECT_EQ(links_in_state(world, next, "down"), 1U) << next.log();
}

TEST(LinkHistory, HundredsOfLinksThatGoInOneSweepAreAllListed) {
  World world("ft2:32,hosts=1");
  const TestDaemon& daemon = world.bring_up();
  for (int spine = 0; spine < 8; ++spine) world.apply(fmt::format("kill spine-{}", spine));
  world.run_for(3s);
  EXPECT_EQ(links_in_state(world, daemon, "down"), 256U);
  world.apply("heal");
  world.run_for(3s);
  EXPECT_EQ(links_in_state(world, daemon, "down"), 0U);
}

TEST(LinkHistory, AnyNamesAndAnySizeComeBackFromTheFileAndFromTheRecords) {
  std::mt19937_64 random(1);
  for (const int count : {0, 3, 3000}) {
    LinkHistory history;
    const auto any_end = [&random] {
      std::string name(random() % 12, ' ');
      for (char& byte : name) byte = "a \"#\\x4\n\xc2\xa0"[random() % 10];
      return DownLink::End{Guid{random()}, name, PortNumber(random() % 255), random() % 2 == 0};
    };
    for (int link = 0; link < count; ++link) {
      const LinkHistory::Date date(std::chrono::milliseconds(random() % 2'000'000'000'000));
      history.lost.push_back({{any_end(), any_end()}, date});
      history.flaps[{Guid{random()}, 7}] = {unsigned(link), date};
    }
    Inheritance inheritance;
    // A longer text before it leaves records behind.
    for (const std::string& text : {std::string(1 << 20, 'x'), format_link_history(history)}) {
      for (RecordChange& change : file_changes("weft-links", text).records)
        inheritance.records.apply(std::move(change));
    }
    std::string fault;
    Diagnostics diagnostics;
    const SourceText text("f", TakeoverState::of(inheritance, fault).files.at("weft-links"));
    EXPECT_TRUE(parse_link_history(text, diagnostics) == history);
    EXPECT_EQ(diagnostics.to_string(), "");
  }
}

}  // namespace
}  // namespace weft::testing
