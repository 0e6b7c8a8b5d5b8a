#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/actors/operator.hpp"

namespace weft::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

/// Host 1 is a full member of A, and hosts 2 and 3 are limited ones. Host 5 is B.
DaemonSetup secured_tenants() {
  return {.options = "m_key 0x77\nm_key_per_port TRUE\nsa_key 0x99\nsweep_interval 0",
          .partitions =
              "Default=0x7fff:ALL=limited,SELF=full;\n"
              "A=0x10:0x2c90100000003=full,0x2c90100000005,0x2c90100000007;\n"
              "B=0x20:0x2c9010000000b=full;"};
}

std::vector<std::string> reached_from(const Operator& admin, const char* host) {
  std::vector<std::string> names;
  const Json answer = admin.ask("isolation", {{"node", host}});
  for (const Json& each : answer.at("reaches")) names.push_back(each["port"]["name"]);
  return names;
}

std::vector<std::string> port_findings(const Json& answer) {
  std::vector<std::string> found;
  for (const Json& each : answer.at("ports"))
    found.push_back(each["code"].get<std::string>() + " " +
                    each["port"]["name"].get<std::string>());
  return found;
}

TEST(Isolation, ItSaysWhoReachesWhomAndWritesNothing) {
  World world("ft2:4");
  const Operator admin(world, world.bring_up(secured_tenants()));
  world.counters() = {};
  EXPECT_TRUE(admin.ask("isolation")["isolated"].get<bool>());
  EXPECT_THAT(reached_from(admin, "host-1"), ElementsAre("host-0", "host-2", "host-3"));
  EXPECT_THAT(reached_from(admin, "host-2"), ElementsAre("host-0", "host-1"));
  EXPECT_THAT(reached_from(admin, "host-5"), ElementsAre("host-0"));
  EXPECT_EQ(admin.code_of("isolation", {{"node", "leaf-1"}}), "bad_name");
  EXPECT_EQ(world.counters().total().sets, 0U);
}

TEST(Isolation, ItGoesByWhatTheDevicesHold) {
  World world("ft2:4");
  const Operator admin(world, world.bring_up(secured_tenants()));
  sim::DevicePort& host = world.fabric().port(world.fabric().seat(5));
  host.pkeys.open(40, 1)[0] = PKey{0x8010};
  EXPECT_THAT(port_findings(admin.ask("isolation")), ElementsAre("extra_key host-5"));
  EXPECT_THAT(reached_from(admin, "host-5"), ElementsAre("host-0"));

  world.fabric().port(host.peer).info.enforce_inbound = 0;
  EXPECT_THAT(reached_from(admin, "host-5"), ElementsAre("host-0", "host-1", "host-2", "host-3"));
  world.fabric().port(world.fabric().seat(6)).info.m_key = 0;
  world.apply("silence host-3");
  const Json answer = admin.ask("isolation");
  EXPECT_FALSE(answer["isolated"].get<bool>());
  EXPECT_THAT(port_findings(answer), UnorderedElementsAre("extra_key host-5", "not_enforced leaf-2",
                                                          "m_key host-6", "unread host-3"));

  world.apply("heal");
  admin.ask("sweep", {{"full", true}, {"wait", true}});
  EXPECT_THAT(port_findings(admin.ask("isolation")), IsEmpty());
}

TEST(Isolation, ItNamesTheOptionsThatLeaveTheFabricOpen) {
  World world("ft2:4");
  const Operator admin(world, world.bring_up({.options = "part_enforce off"}));
  std::vector<std::string> open;
  const Json answer = admin.ask("isolation", Json::object(), false);
  for (const Json& each : answer.at("settings")) {
    if (each["opens"].get<bool>()) open.push_back(each["option"]);
  }
  EXPECT_THAT(open, ElementsAre("partition_config_file", "part_enforce", "m_key", "sa_key"));
  EXPECT_FALSE(answer["isolated"].get<bool>());
}

}  // namespace
}  // namespace weft::testing
