#include "messages/events/tenants.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "config/text_file.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/sweep.hpp"
#include "messages/inspection.hpp"
#include "tests/actors/host.hpp"
#include "tests/actors/operator.hpp"

namespace weft::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr PKey blue_key{0x8010};

/// One daemon with a cache folder, whose default partition keeps hosts apart.
class RunTimePartitions : public ::testing::Test {
 protected:
  void restart() {
    daemon->stop();
    daemon = &world.bring_up(daemon->setup);
  }
  Json edit(std::string_view action, std::string_view ports = {}, Json fields = Json::object()) {
    fields["action"] = action;
    if (!fields.contains("partition")) fields["partition"] = "blue";
    if (!ports.empty()) fields["ports"] = ports;
    return Operator(world, *daemon).ask("partition", fields);
  }
  void create_blue() {
    ASSERT_EQ(edit("create", "host-[2-3]", {{"pkey", 0x10}})["owed"], Json::array());
  }
  PortIndex port(NodeIndex host) { return world.fabric().seat(host); }
  /// How many of a host's port and the switch port that faces it hold the key.
  int holders(NodeIndex host, PKey key = blue_key) {
    const sim::Fabric& fabric = world.fabric();
    return std::ranges::count(fabric.pkeys(port(host)), key) +
           std::ranges::count(fabric.pkeys(fabric.port(port(host)).peer), key);
  }

  TemporaryFolder cache;
  World world{"ft2:4", 1, sim::TimeModel::assumed()};
  TestDaemon* daemon = &world.bring_up({.options = "qos TRUE\nsweep_interval 0",
                                        .partitions = "Default=0x7fff,ipoib:ALL=limited,SELF=full;",
                                        .cache_dir = cache.path()});
};

TEST_F(RunTimePartitions, AChangeWritesTwoTablesWithNoSweepAndTheSaFollowsAtOnce) {
  create_blue();
  Host added(world, 5);
  const Host member(world, 2);
  EXPECT_FALSE(added.gets(path_request(added.gid(), member.gid(), {}, blue_key)));
  const std::size_t sweeps = daemon->count<SweepStarted>();
  world.counters() = {};
  EXPECT_EQ(edit("add", "host-5")["added"][0]["port"]["name"], "host-5");
  EXPECT_EQ(holders(5), 2);
  EXPECT_EQ(world.counters().total().sets, 2);
  EXPECT_EQ(world.counters().total().gets, 0);
  EXPECT_TRUE(added.gets(path_request(added.gid(), member.gid(), {}, blue_key)));
  EXPECT_TRUE(added.gets(plain_join(broadcast_group(blue_key).mgid, added.gid())));
  edit("remove", "host-5");
  EXPECT_EQ(holders(5), 0);
  EXPECT_FALSE(added.gets(path_request(added.gid(), member.gid(), {}, blue_key)));
  EXPECT_EQ(daemon->count<SweepStarted>(), sweeps);
  EXPECT_THAT(daemon->all<PartitionChanged>().back().author, HasSubstr("user "));
  EXPECT_EQ(daemon->count<PartitionChanged>(), 3);
}

TEST_F(RunTimePartitions, AChangeDoesNotWaitUntilAllTablesAreReadBack) {
  create_blue();
  const auto maps_read = [this] { return world.counters().smps[SmpAttribute::sl2vl_table].gets; };
  const auto begin_audit = [&] {
    world.counters() = {};
    caf::anon_send(daemon->children().sweep, SweepNow{true});
    world.run_until([&] { return maps_read() > 0; });
  };
  begin_audit();
  world.run_for(1s);
  const auto all_maps = maps_read();
  begin_audit();
  const std::size_t sweeps = daemon->count<SweepStarted>();
  EXPECT_EQ(edit("add", "host-5")["owed"], Json::array());
  EXPECT_EQ(holders(5), 2);
  world.run_for(5s);
  // The audit has given way, and has then begun again.
  EXPECT_GT(daemon->count<SweepStarted>(), sweeps);
  EXPECT_GT(maps_read(), all_maps);
}

TEST_F(RunTimePartitions, ADryRunAndAGuestChangeNothing) {
  EXPECT_EQ(edit("create", "host-*", {{"dry_run", true}})["added"].size(), 8);
  EXPECT_EQ(Operator(world, *daemon)
                .code_of("partition", {{"action", "create"}, {"partition", "x"}}, false),
            "forbidden");
  EXPECT_EQ(edit("add", "host-1")["code"], "bad_name");
  EXPECT_EQ(edit("create", "leaf-1")["code"], "bad_name");
  EXPECT_EQ(edit("delete", "host-1")["code"], "bad_request");
  EXPECT_FALSE(file_exists(cache.path("weft-tenants")));
}

TEST_F(RunTimePartitions, APortThatIsAwayGetsItsKeyWhenItComes) {
  world.apply("pull host-6 1");
  world.run_for(1s);
  const Json answer =
      edit("create", fmt::format("{}", world.fabric().port(port(6)).guid), {{"pkey", 0x10}});
  EXPECT_TRUE(answer["added"][0]["port"].is_null());
  restart();
  EXPECT_EQ(Operator(world, *daemon)
                .ask("partitions", {{"members", true}})["partitions"][1]["absent"]
                .size(),
            1);
  world.apply("plug host-6 1");
  world.run_for(1s);
  EXPECT_EQ(holders(6), 2);
}

TEST_F(RunTimePartitions, ASilentHostIsNamedAsOwedAndShutOutAtItsSwitch) {
  create_blue();
  world.fabric().device(3).silent = true;
  const Json answer = edit("remove", "host-3");
  ASSERT_EQ(answer["owed"].size(), 1) << answer;
  EXPECT_EQ(answer["owed"][0]["name"], "host-3");
  EXPECT_THAT(world.fabric().pkeys(world.fabric().port(port(3)).peer), Not(Contains(blue_key)));
  world.fabric().device(3).silent = false;
  world.run_for(30s);
  EXPECT_EQ(holders(3), 0);
  EXPECT_EQ(world.faults(), "");
}

TEST_F(RunTimePartitions, ARestartWritesNoKeyWithOrWithoutAPartitionFile) {
  create_blue();
  for (const char* file : {"Default=0x7fff,ipoib:ALL=full;", ""}) {
    daemon->setup.partitions = file;
    world.counters() = {};
    restart();
    EXPECT_EQ(holders(2), 2) << daemon->log();
  }
  EXPECT_EQ(world.counters().smps[SmpAttribute::pkey_table].sets, 0);
  EXPECT_FALSE(daemon->exit_status) << daemon->log();
}

TEST_F(RunTimePartitions, AReloadKeepsThemAndIsRefusedTheirKeys) {
  create_blue();
  daemon->setup.partitions += "\nred=0x20:ALL_CAS=full;";
  EXPECT_TRUE(daemon->reload().accepted);
  world.run_for(1s);
  EXPECT_EQ(holders(2) + holders(2, PKey{0x8020}), 4);
  EXPECT_EQ(Operator(world, *daemon).ask("plan")["smps"]["total"], 0);
  daemon->setup.partitions += "\ngreen=0x10:0x1=full;";
  const ReloadResult refused = daemon->reload();
  EXPECT_FALSE(refused.accepted);
  EXPECT_THAT(refused.diagnostics.to_string(), HasSubstr("partitions.conf:3"));
  // At a start the file wins, and the members of the two are never mixed.
  restart();
  EXPECT_EQ(holders(2), 0);
  EXPECT_THAT(daemon->log(), HasSubstr("the run-time partition blue (0x0010) has this P_Key"));
  EXPECT_EQ(edit("delete")["deleted"], true);
}

TEST_F(RunTimePartitions, AChangeThatCannotBeStoredIsInForceAndNotAcknowledged) {
  create_blue();
  for (const auto state : {TestDisk::State::full, TestDisk::State::hung}) {
    daemon->disk->set(state);
    EXPECT_EQ(edit("remove", "host-3")["faults"].size(), 1);
    EXPECT_EQ(holders(3), 0);
    EXPECT_EQ(edit("remove", "host-3")["faults"].size(), 1);
    daemon->disk->set(TestDisk::State::sound);
    EXPECT_EQ(edit("add", "host-3")["faults"].size(), 0);
  }
}

TEST_F(RunTimePartitions, ADamagedLineCostsOnlyItsOwnPartition) {
  create_blue();
  edit("create", "host-5", {{"partition", "red"}, {"pkey", 0x20}});
  daemon->stop();
  const std::string path = cache.path("weft-tenants");
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 6);
  daemon = &world.bring_up(daemon->setup);
  ASSERT_FALSE(daemon->exit_status) << daemon->log();
  EXPECT_THAT(daemon->log(), HasSubstr("its partition is left out"));
  EXPECT_EQ(holders(2) + holders(3), 4);
  EXPECT_EQ(holders(5) + holders(5, PKey{0x8020}), 0);
  edit("add", "host-6");
  EXPECT_TRUE(file_exists(path + ".rejected"));
}

TEST_F(RunTimePartitions, AFileThatGivesNoPartitionTakesNoKeyFromAPort) {
  create_blue();
  daemon->stop();
  std::filesystem::resize_file(cache.path("weft-tenants"), 90);
  daemon = &world.bring_up(daemon->setup);
  EXPECT_EQ(daemon->exit_status, 1);
  EXPECT_THAT(daemon->log(), HasSubstr("cut short"));
  EXPECT_EQ(holders(2) + holders(3), 4);
  std::filesystem::remove(cache.path("weft-tenants"));
  daemon = &world.bring_up(daemon->setup);
  EXPECT_EQ(holders(2), 0);
}

TEST_F(RunTimePartitions, ANewSlMakesOnlyTheMembersJoinAgain) {
  create_blue();
  const sim::LinuxHosts hosts(*world.simulator(), blue_key);
  world.run_for(1s);
  const auto told = [&](NodeIndex host) { return world.fabric().port(port(host)).reregistrations; };
  const std::array before{told(2), told(5)};
  EXPECT_EQ(edit("set", {}, {{"sl", 3}, {"rate", "2.5"}})["changed"], true);
  world.run_for(1s);
  EXPECT_EQ(told(2), before[0] + 1);
  EXPECT_EQ(told(5), before[1]);
  EXPECT_EQ(hosts.all()[2].broadcast().sl(), Sl{3});
}

}  // namespace
}  // namespace weft::testing
