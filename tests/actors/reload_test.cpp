#include <gmock/gmock.h>

#include "messages/events/daemon.hpp"
#include "tests/actors/operator.hpp"

namespace weft::testing {
namespace {

TEST(Reload, ThoseThatWaitTogetherMergeAndALaterOneReadsTheFilesAgain) {
  World world("ft2:4");
  TestDaemon& daemon = world.bring_up();
  const Operator at(world, daemon);
  std::vector<control::Dispatcher::Job> waiting(8);
  for (auto& job : waiting) job = at.post("reload", {{"wait", true}});
  for (const auto& job : waiting) EXPECT_EQ(Json::parse(job.run().line)["up"], true);
  EXPECT_EQ(daemon.count<Reloaded>(), 1U);

  daemon.setup.partitions = "not a partition";
  EXPECT_EQ(at.ask("reload", {{"wait", true}})["accepted"], false);
}

TEST(Reload, ThatLowersThePrioritySaysThatItHasHandedOver) {
  World world("ft2:4");
  TestDaemon& first = world.bring_up({.options = "sm_priority 9"});
  const Operator second(
      world, world.bring_up({.options = "sm_priority 5", .seat = world.fabric().seat(5)}));
  world.run_for(5s);
  first.setup.options = "sm_priority 1";
  const Json answer = Operator(world, first).ask("reload", {{"wait", true}});
  EXPECT_EQ(answer.value("accepted", false), true) << answer;
  EXPECT_EQ(answer.value("handed_over", false), true) << answer;
  world.run_for(5s);
  EXPECT_EQ(second.ask("status")["role"], "master");
}

TEST(Reload, APlanIsSafeIfOnlyTheAllowedPartitionsLosePaths) {
  const std::string closed = "Default=0x7fff : ALL=limited, SELF=full;";
  World world("ft2:4");
  const Operator at(
      world, world.bring_up({.partitions = closed + "a=0x10:ALL_CAS=full; b=0x20:ALL_CAS=full;"}));
  const TemporaryFolder folder;
  const auto plan = [&](const std::string& partitions, const std::vector<std::string>& allowed) {
    return at.ask("plan", {{"config", "/dev/null"},
                           {"partitions", folder.write("partitions", closed + partitions)},
                           {"allow_loss", allowed}});
  };
  EXPECT_THAT(plan("b=0x20:ALL_CAS=full;", {})["problems"].dump(),
              ::testing::HasSubstr("add --allow-loss 0x0010"));
  EXPECT_EQ(plan("b=0x20:ALL_CAS=full;", {"a"})["safe"], true);
  EXPECT_EQ(plan("b=0x20:ALL_CAS=limited;", {"a"})["safe"], false);
  EXPECT_EQ(plan("", {"a"})["safe"], false);
  EXPECT_EQ(plan("", {"a", "0x8020"})["safe"], true);
  EXPECT_EQ(plan("", {"c"})["code"], "bad_name");
}

}  // namespace
}  // namespace weft::testing
