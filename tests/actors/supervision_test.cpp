#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "actors/control_link.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/election.hpp"
#include "messages/events/sweep.hpp"
#include "tests/actors/host.hpp"

namespace weft::testing {
namespace {

TEST(Supervision, EveryActorThatTheTableOfStagesNamesIsRunning) {
  World world("ft2:4");
  const Children running = world.bring_up().children();
  for (const StageRow& stage : stage_table())
    EXPECT_TRUE(running.by_name.contains(stage.actor)) << stage.name;
}

/// Hangs one actor of a cluster's master while a cable fails.
void hang_actor(std::string_view name) {
  World world("ft2:4");
  TestDaemon& master = world.bring_up({.options = "qos TRUE\nsm_priority 9", .member = "a"});
  TestDaemon& standby = world.bring_up(
      {.options = "qos TRUE\nsm_priority 1", .seat = world.fabric().seat(2), .member = "b"});
  world.hold({master.children().by_name.at(name).id()});
  world.apply("pull leaf-1 3");
  ASSERT_TRUE(world.run_until([&] { return master.count<ActorStuck>() > 0; }, 60s));
  world.run_for(5s);
  // Whatever it still does when it goes on must change nothing.
  world.hold({});
  world.run_for(20s);

  ASSERT_EQ(master.count<ActorStuck>(), 1) << master.log();
  EXPECT_EQ(master.all<ActorStuck>()[0].actor, name);
  if (master.exit_status) {
    EXPECT_EQ(master.exit_status, 1);
    EXPECT_THAT(name, ::testing::AnyOf("scheduler", "election", "replicator", "sa"));
    EXPECT_EQ(standby.all<RoleChanged>().back().state, SmState::master) << standby.log();
  } else {
    EXPECT_EQ(master.all<ActorRestarted>().at(0).actor, name);
    EXPECT_TRUE(master.children().is_healthy);
  }
  EXPECT_EQ(world.faults(), "") << master.log();
  Host host(world, 7);
  EXPECT_TRUE(host.gets(plain_join(broadcast_mgid, host.gid())));
}

TEST(Supervision, AnActorThatHangsIsNamedAndReplacedOrMastershipIsGivenUp) {
  std::vector<std::string_view> names;
  {
    World world("ft2:4");
    const Children running = world.bring_up({.member = "a"}).children();
    for (const auto& [name, actor] : running.by_name) names.push_back(name);
  }
  ASSERT_GE(names.size(), 11);
  for (const std::string_view name : names) {
    SCOPED_TRACE(name);
    hang_actor(name);
  }
}

TEST(Supervision, AStuckStageIsNamedAndASilentSaStarvesTheWatchdog) {
  World world("ft2:4");
  TestDaemon& daemon = world.bring_up();
  world.apply("pull leaf-1 3");
  std::set<caf::actor_id> held;
  for (std::size_t stalls = 0; stalls < 2; ++stalls) {
    held.insert(daemon.children().by_name.at("routing").id());
    world.hold(held);
    if (stalls > 0) world.apply("pull leaf-2 3");
    ASSERT_TRUE(world.run_until([&] { return daemon.count<ActorStuck>() > stalls; }, 200s));
    EXPECT_EQ(daemon.all<ActorStuck>().back().stage, "routing");
    world.run_for(1s);
  }
  world.hold({daemon.children().by_name.at("sa").id()});
  EXPECT_TRUE(daemon.children().is_healthy);
  world.run_for(8s);
  EXPECT_FALSE(daemon.children().is_healthy);
}

TEST(Supervision, ASubscriberThatHangsIsToldOfOnceAndThenGetsItsEvents) {
  World world("ft2:4");
  TestDaemon& daemon = world.bring_up();
  std::size_t taken = 0;
  const Subscriber slow = spawn_event_sink(
      world.system(), [&](std::span<const Event> events, auto) { taken += events.size(); });
  caf::anon_send(daemon.hub, Subscribe{slow});
  daemon.events.clear();
  world.hold({slow.id()});
  world.apply("pull leaf-1 3");
  world.run_for(100s);
  EXPECT_EQ(daemon.count<RequestFailed>(), 1);
  world.hold({});
  world.run_for(1s);
  EXPECT_EQ(taken, daemon.events.size());
  caf::anon_send_exit(slow, caf::exit_reason::user_shutdown);
  world.run_for(1s);
}

TEST(Supervision, APatientSubscriberGetsAllEventsInOrderAndThoseThatMatterAtOnce) {
  World world("ft2:4");
  TestDaemon& daemon = world.bring_up();
  std::vector<std::uint64_t> taken;
  const Subscriber patient = spawn_event_sink(world.system(), [&](auto events, auto) {
    for (const Event& event : events) taken.push_back(event.sequence);
  });
  caf::anon_send(daemon.hub, Subscribe{.subscriber = patient, .patience = 500ms});
  daemon.events.clear();
  const Publisher events(daemon.hub, "test");
  for (const bool matters : {false, true}) {
    events.publish(StageEnded{});
    if (matters) events.publish(SubnetUp{});
    world.run_for(100ms);
    EXPECT_EQ(taken.size() == daemon.events.size(), matters);
    world.run_for(500ms);
    EXPECT_TRUE(std::ranges::equal(taken, daemon.events, {}, {}, &Event::sequence));
  }
  caf::anon_send_exit(patient, caf::exit_reason::user_shutdown);
  world.run_for(1s);
}

TEST(Supervision, APauseOfTheWholeDaemonIsNoActorsFault) {
  World world("ft2:4");
  TestDaemon& daemon = world.bring_up();
  daemon.pause();
  world.run_for(300s);
  daemon.resume();
  world.run_for(60s);
  EXPECT_EQ(daemon.count<ActorStuck>(), 0) << daemon.log();
}

TEST(Announcements, AMasterThatIsDeposedAfterAnyStageLeavesNoSaAnswering) {
  for (const StageRow& stage : stage_table()) {
    if (stage.name == "replication") continue;
    SCOPED_TRACE(stage.name);
    World world("ft2:4", 1, sim::TimeModel::assumed());
    const TestDaemon& old = world.bring_up({.options = "sm_priority 1"});
    TestDaemon& fresh = world.start({.options = "sm_priority 5", .seat = world.fabric().seat(4)});
    const auto has_ended = [&] {
      return std::ranges::count(fresh.all<StageEnded>(), stage.name, &StageEnded::stage) > 0;
    };
    const ElectionActor election = fresh.children().stages.election;
    if (!world.run_until(has_ended, 5s)) continue;
    caf::anon_send(election, HandOver{});
    world.run_for(5s);
    ASSERT_EQ(old.all<RoleChanged>().back().state, SmState::master) << fresh.log();

    Host host(world, 7);
    MadPacket request = path_request(host.gid(), host.gid());
    EXPECT_TRUE(host.gets(request));
    const auto snapshot = std::make_shared<std::optional<SaSnapshot>>();
    world.system().spawn(
        [snapshot](caf::event_based_actor* self, const SaActor& sa) {
          self->request(sa, 1s, TakeSaSnapshot{}).then([snapshot](SaSnapshot& taken) {
            *snapshot = taken;
          });
        },
        fresh.children().stages.sa);
    world.run_for(1s);
    EXPECT_EQ(snapshot->value().state, nullptr);
  }
}

}  // namespace
}  // namespace weft::testing
