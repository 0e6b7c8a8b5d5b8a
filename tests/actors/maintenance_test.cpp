// What an operator is told of faults, and what taking equipment out of use does.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/fabric/topology/aggregation_node.hpp"
#include "messages/events/cabling.hpp"
#include "messages/events/fabric.hpp"
#include "tests/actors/operator.hpp"
#include "tests/support/shapes.hpp"

namespace weft::testing {
namespace {

/// `ft2:8` under a daemon that stores its state.
class RunningSite : public ::testing::Test {
 protected:
  /// The names of the events on the topic `links` since the last call, with how often each came.
  std::map<std::string_view, unsigned> news(Severity least = Severity::debug) {
    std::map<std::string_view, unsigned> counts;
    for (const Event& event : std::exchange(daemon->events, {})) {
      if (event.kind.topic == Topic::links && event.kind.severity >= least)
        ++counts[event.kind.name];
    }
    return counts;
  }
  void after(std::string_view fault, Duration time = 3s) {
    world.apply(fault);
    world.run_for(time);
  }
  Json ask(std::string_view command, Json fields = Json::object()) {
    return Operator(world, *daemon).ask(command, std::move(fields));
  }
  void restart() {
    daemon->stop();
    daemon = &world.bring_up(daemon->setup);
  }
  const sim::DevicePort& port(const char* node, PortNumber number) {
    const sim::Fabric& fabric = world.fabric();
    return fabric.port(fabric.device(fabric.node_named(node)).first_port + number);
  }
  using News = std::map<std::string_view, unsigned>;

  TemporaryFolder cache;
  World world{"ft2:8"};
  TestDaemon* daemon = &world.bring_up({.cache_dir = cache.path()});
};

TEST_F(RunningSite, ADeadSwitchIsOneFaultAndIsDrawnAsASwitch) {
  EXPECT_EQ(ask("status")["degraded"], false);
  after("kill spine-1");
  EXPECT_EQ(news(Severity::info), (News{{"switch_lost", 1}}));
  after("kill leaf-5");
  EXPECT_EQ(news(Severity::info), (News{{"switch_lost", 1}, {"node_lost", 4}}));
  const Json status = ask("status", {{"map", true}});
  EXPECT_EQ(status["subnet"], "up");
  EXPECT_EQ(status["degradations"], Json::array({"2 switches are lost"}));
  EXPECT_EQ(status["lost_switches"][1]["name"], "spine-1");
  for (const Json& link : status["faults"]) EXPECT_TRUE(link.contains("cause")) << link;
  std::map<std::string, unsigned> tiers;
  for (const Json& node : status["map"]["switches"]) {
    if (node.contains("gone")) tiers[node["name"].get<std::string>()] = node["tier"];
  }
  EXPECT_EQ(tiers, (decltype(tiers){{"leaf-5", 0}, {"spine-1", 1}}));
  EXPECT_EQ(status["map"]["hosts"].size(), 28U);
}

TEST_F(RunningSite, AHungSwitchDoesNotAnswerAndItsLinksAreNotDown) {
  after("silence spine-1", 90s);
  EXPECT_EQ(daemon->all<NodeSilent>().at(0).links, 8U);
  EXPECT_EQ(news(Severity::info), (News{{"node_silent", 1}}));
  const Json status = ask("status");
  ASSERT_EQ(status["problems"].size(), 1U) << status["problems"];
  EXPECT_THAT(status["problems"][0].get<std::string>(),
              ::testing::ContainsRegex("spine-1.* does not answer"));
  EXPECT_EQ(status["silent_nodes"][0]["name"], "spine-1");
  EXPECT_EQ(status["lost_switches"].size(), 0U);
  for (const Json& link : status["faults"]) EXPECT_EQ(link["state"], "silent");
}

TEST_F(RunningSite, TheSmsOwnCableIsOneEventEachWay) {
  after("pull host-0 1", 15s);
  EXPECT_EQ(news(), (News{{"link_down", 1}}));
  after("plug host-0 1", 15s);
  EXPECT_EQ(news(), (News{{"link_up", 1}}));
  EXPECT_EQ(ask("status")["degraded"], false);

  // What happens while it cannot look is told afterwards.
  after("pull host-0 1", 15s);
  after("kill host-9");
  after("plug host-0 1", 15s);
  EXPECT_EQ(news(), (News{{"link_down", 2}, {"link_up", 1}, {"node_lost", 1}}));
}

TEST_F(RunningSite, ADrainHasItsReasonAndSaysWhatIsLeftAndItsSwitchMayBeSwitchedOff) {
  ask("accept_cabling");
  const Json drained =
      ask("drain", {{"target", "spine-[1-3]"}, {"reason", "new fans\n"}, {"owner", "ann"}});
  EXPECT_EQ(drained["capacity"]["share"], 0.25) << drained;
  EXPECT_EQ(drained["capacity"]["least"]["gbps"], 100);
  after("kill spine-1");
  EXPECT_EQ(news(Severity::warning), News{});
  EXPECT_EQ(ask("accept_cabling")["code"], "refused");
  restart();
  const Json status = ask("status");
  EXPECT_EQ(status["degraded"], false) << status;
  EXPECT_EQ(status["cabling"]["count"], 0);
  for (const Json& link : status["faults"]) EXPECT_EQ(link["state"], "drained");
  const Json& first = status["drains"][0];
  EXPECT_EQ(Json::array({first["node"]["name"], first["present"], first["owner"], first["reason"]}),
            Json::array({"spine-1", false, "ann", "new fans\\x0a"}));
  EXPECT_THAT(ask("undrain", {{"target", "spine-0"}}).value("error", ""),
              ::testing::HasSubstr("drained are spine-1, spine-2, spine-3"));
  EXPECT_EQ(ask("undrain", {{"target", "spine-*"}})["drains"].size(), 0U);
  EXPECT_EQ(ask("status")["degraded"], true);
}

TEST_F(RunningSite, ADisabledPortStaysSoUntilItIsEnabled) {
  const auto routes = addresses_and_routes_of(world.fabric());
  const auto is_disabled = [&](const char* node, PortNumber number) {
    return port(node, number).info.physical_state == PhysicalState::disabled;
  };
  const Json plan = ask("plan", {{"disable", "leaf-0/7"}});
  EXPECT_EQ(plan["after"]["links"], 63) << plan;
  EXPECT_FALSE(is_disabled("leaf-0", 7));
  EXPECT_EQ(ask("disable", {{"target", "leaf-0/7,host-9"}, {"reason", "errors"}})["done"], true);
  EXPECT_TRUE(is_disabled("leaf-0", 7) && is_disabled("leaf-2", 2));
  EXPECT_EQ(news(Severity::warning), News{});

  after("reboot leaf-2", 10s);
  restart();
  EXPECT_TRUE(is_disabled("leaf-2", 2));
  const Json status = ask("status");
  EXPECT_EQ(status["degraded"], false) << status;
  EXPECT_EQ(status["disabled_ports"][0]["reason"], "errors");
  EXPECT_EQ(ask("plan", {{"enable", "leaf-0/7"}})["after"]["links"], 63);

  for (const char* name : {"spine-2/1", "host-9"})
    EXPECT_EQ(ask("enable", {{"target", name}})["done"], true) << name;
  world.run_for(5s);
  EXPECT_EQ(world.faults(), "");
  EXPECT_EQ(ask("status")["fabric"]["links"], 64);
  ask("reroute");
  EXPECT_EQ(addresses_and_routes_of(world.fabric()), routes);
}

TEST_F(RunningSite, NoPortIsDisabledThatWouldLockTheSmOut) {
  for (const char* name : {"host-0", "leaf-0/1", "leaf-3/[5-8]"})
    EXPECT_EQ(ask("disable", {{"target", name}})["code"], "refused") << name;
  EXPECT_EQ(ask("plan", {{"disable", "leaf-3/[5-8]"}})["safe"], false);
  EXPECT_EQ(ask("disable", {{"target", "leaf-3"}})["code"], "bad_name");
  EXPECT_EQ(ask("enable", {{"target", "leaf-3/5"}})["code"], "refused");
  EXPECT_EQ(ask("status")["disabled_ports"].size(), 0U);
  for (const char* command : {"disable", "enable", "release", "reroute", "accept_cabling"})
    EXPECT_EQ(Operator(world, *daemon).code_of(command, Json::object(), false), "forbidden");
}

TEST_F(RunningSite, AQuarantineShowsItsCountAndTimesAndCanBeReleased) {
  after("flap leaf-1 6 6 500", 8s);
  const Json held = ask("status")["faults"][0];
  ASSERT_EQ(held["state"], "quarantined");
  EXPECT_GE(held["faults"], 3);
  EXPECT_LT(held["since"].get<std::string>(), held["until"].get<std::string>());
  EXPECT_GT(ask("plan", {{"release", "leaf-1"}})["routes"]["entries"], 0);
  EXPECT_EQ(ask("status")["degraded"], true);
  EXPECT_EQ(ask("release", {{"target", "leaf-1/6"}})["up"], true);
  EXPECT_EQ(port("leaf-1", 6).info.state, PortState::active);
  EXPECT_EQ(ask("status")["faults"].size(), 0U);
  EXPECT_EQ(ask("release", {{"target", "leaf-1/6"}})["code"], "refused");
}

TEST_F(RunningSite, ALinkThatReturnsSlowIsToldOnceAndSoIsItsRecovery) {
  after("degrade leaf-2 6 4x SDR");
  EXPECT_EQ(news()["cabling_fault"], 1U);
  EXPECT_EQ(ask("status")["faults"][0]["slow"], true);
  EXPECT_EQ(ask("status")["degradations"], Json::array({"1 link is slow"}));
  after("kill host-20");
  EXPECT_EQ(news()["cabling_fault"], 0U);
  after("heal");
  EXPECT_EQ(news()["cabling_mended"], 1U);
}

TEST_F(RunningSite, StrayCablesAndSwappedHostsAreNamedWithNoFile) {
  after("cable leaf-2 7 leaf-3 8");
  after("cable host-5 1 leaf-4 2");
  after("cable host-17 1 leaf-1 2");
  const Json findings = ask("status")["cabling"]["findings"];
  ASSERT_EQ(findings.size(), 2U) << findings;
  EXPECT_EQ(findings[0]["kind"], "swapped");
  EXPECT_EQ(findings[1]["kind"], "breaks_tiers");

  EXPECT_EQ(ask("accept_cabling")["findings"].size(), 2U);
  restart();
  EXPECT_EQ(ask("cabling")["basis"], "accepted");
  EXPECT_EQ(ask("cabling")["findings"].size(), 0U);
  after("kill host-20");
  EXPECT_EQ(ask("cabling")["findings"][0]["kind"], "missing");
}

TEST(Maintenance, ASpineWithAnAggregationNodeDrainsAndMayFail) {
  Blueprint plan = blueprint_of("ft2:4");
  for (NodeIndex node = 8; node < 14; ++node) {
    Blueprint::Node& own = plan.nodes[node];
    own.description = fmt::format("MF0;{}:MQM9701/U1", own.description);
    plan.nodes.push_back({.name = fmt::format("inside{}", node),
                          .description = std::string(aggregation_node_description),
                          .guid = Guid{0x7000U + 16 * node}});
    plan.connect(plan.nodes.size() - 1, 1, node, 5);
  }
  World world{sim::Fabric(plan)};
  const Operator at(world, world.bring_up());
  for (const char* change : {"fail", "drain"}) {
    const Json answer = at.ask("plan", {{change, "spine-1"}});
    EXPECT_EQ(answer["safe"], true) << answer["problems"];
  }
  EXPECT_EQ(at.ask("drain", {{"target", "spine-1"}})["up"], true);
  EXPECT_EQ(at.ask("status")["fabric"]["aggregation_nodes"], 6);
  EXPECT_EQ(world.faults(), "");
}

TEST(Maintenance, AdoptedRoutesAreCalledSoUntilARerouteReplacesThem) {
  World own("ft2:8");
  own.bring_up({.options = "routing_engine ftree"});
  World world("ft2:8");
  TestDaemon& first = world.bring_up({.options = "routing_engine ftree"});
  // Another SM's tables: no leaf uses its second uplink.
  first.stop();
  for (const NodeIndex node : world.fabric().node_indices()) {
    sim::Device& device = world.fabric().device(node);
    if (device.description.starts_with("leaf"))
      std::ranges::replace(device.linear.open(0, device.linear.written().size()), 6, 5);
  }
  const Operator at(world, world.bring_up({.options = "routing_engine ftree"}));
  at.ask("sweep", {{"wait", true}});
  EXPECT_EQ(at.ask("status")["routes_adopted"], true);
  EXPECT_GT(at.ask("plan", {{"reroute", true}})["routes"]["entries"], 0);
  EXPECT_EQ(at.ask("status")["routes_adopted"], true);
  EXPECT_EQ(at.ask("reroute")["up"], true);
  EXPECT_EQ(at.ask("status")["routes_adopted"], false);
  EXPECT_EQ(addresses_and_routes_of(world.fabric()), addresses_and_routes_of(own.fabric()));
}

TEST(Maintenance, AStandbySaysWhatATakeoverWouldChangeAndWhoIsMaster) {
  World world("ft2:4");
  const Operator master(world, world.bring_up({.options = "sm_priority 9"}));
  const Operator alike(world, world.bring_up({.seat = world.fabric().seat(3)}));
  const Operator other(world,
                       world.bring_up({.options = "max_op_vls 1", .seat = world.fabric().seat(5)}));
  world.run_for(5s);
  world.counters() = {};
  const Json same = alike.ask("plan", {{"takeover", true}});
  EXPECT_EQ(same["takeover"]["settings"], Json::array()) << same;
  const Json differs = other.ask("plan", {{"takeover", true}});
  EXPECT_EQ(differs["takeover"]["settings"][0]["setting"], "operational VLs") << differs;
  EXPECT_EQ(differs["safe"], false);
  EXPECT_EQ(world.counters().smps[SmpAttribute::port_info].sets, 0U);
  EXPECT_EQ(other.ask("status")["role"], "standby");
  EXPECT_EQ(master.code_of("plan", {{"takeover", true}}), "refused");
  EXPECT_THAT(other.ask("sweep").value("error", ""), ::testing::HasSubstr("host-0"));
}

TEST(Maintenance, APersistentHandoverLastsThroughARestartUntilItIsUndone) {
  World world("ft2:4");
  const TemporaryFolder cache;
  const DaemonSetup setup{.options = "sm_priority 9", .cache_dir = cache.path()};
  TestDaemon* daemon = &world.bring_up(setup);
  TestDaemon& other = world.bring_up({.seat = world.fabric().seat(5)});
  const auto role_after_restart = [&] {
    daemon->stop();
    daemon = &world.bring_up(setup);
    world.run_for(30s);
    return Operator(world, *daemon).ask("status")["role"];
  };
  const auto hand_over = [&](Json fields) {
    world.run_for(5s);
    EXPECT_EQ(Operator(world, *daemon).ask("handover", std::move(fields))["done"], true);
    world.run_for(5s);
  };
  hand_over(Json::object());
  EXPECT_EQ(role_after_restart(), "master");
  hand_over({{"persist", true}});
  EXPECT_EQ(role_after_restart(), "not_active");
  hand_over({{"undo", true}});
  EXPECT_EQ(role_after_restart(), "master");
  hand_over({{"persist", true}});
  other.stop();
  EXPECT_EQ(role_after_restart(), "master");
}

}  // namespace
}  // namespace weft::testing
