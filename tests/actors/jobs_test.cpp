// Jobs at the control socket of a whole daemon, judged by what the switches hold.

#include "messages/events/jobs.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/actors/operator.hpp"
#include "tests/support/job_traffic.hpp"

namespace weft::testing {
namespace {

std::vector<std::string> random_hosts(unsigned among, unsigned count, unsigned seed) {
  std::vector<std::string> names(among);
  for (unsigned at = 0; at < among; ++at) names[at] = fmt::format("host-{}", at);
  std::mt19937 random(seed);
  shuffle(names, random);
  names.resize(count);
  return names;
}

Json job_fields(const std::string& name, const std::vector<std::string>& hosts) {
  return {{"name", name}, {"hosts", fmt::format("{}", fmt::join(hosts, ","))}};
}

/// The slowest flow of a ring in the simulator, as a share of the fastest.
double ring_speed(const sim::Fabric& fabric, const std::vector<std::string>& hosts) {
  std::vector<sim::Flow> flows(hosts.size());
  for (std::size_t at = 0; at < hosts.size(); ++at) {
    flows[at] = {fabric.seat(fabric.node_named(hosts[at])),
                 fabric.seat(fabric.node_named(hosts[(at + 1) % hosts.size()]))};
  }
  const auto results = sim::run_flow_model(fabric, flows).flows;
  const auto [slowest, fastest] = std::ranges::minmax(results, {}, &sim::FlowResult::gigabits);
  return slowest.gigabits / fastest.gigabits;
}

class Jobs : public ::testing::Test {
 protected:
  Json ask(std::string_view command, Json fields = Json::object()) {
    return Operator(world, *daemon).ask(command, std::move(fields));
  }
  std::vector<std::vector<unsigned>> tables() { return addresses_and_routes_of(world.fabric()); }
  double speed() { return ring_speed(world.fabric(), ring); }

  TemporaryFolder cache;
  World world{"ft2:12"};
  TestDaemon* daemon = &world.bring_up({.cache_dir = cache.path()});
  const std::vector<std::string> ring = random_hosts(72, 36, 1);
  const std::vector<std::vector<unsigned>> plain = tables();
};

TEST_F(Jobs, GetWhatThePlanAndTheAnswerPredict) {
  const double before = speed();
  const Json plan = ask("plan", {{"job", job_fields("", ring)["hosts"]}});
  EXPECT_EQ(tables(), plain);
  const Json job = ask("job_add", job_fields("train", ring))["job"];
  EXPECT_LT(before, 0.6);
  EXPECT_NEAR(job["plain_speed"].get<double>(), before, 1e-3);
  EXPECT_EQ(job["speed"], 1.0);
  EXPECT_NEAR(speed(), 1, 1e-3);
  EXPECT_EQ(plan["job"]["speed"], 1.0);
  EXPECT_EQ(plan["routes"]["entries"], job["entries"]);
  EXPECT_EQ(world.faults(), "");
  EXPECT_EQ(ask("jobs")["jobs"], Json::array({job}));
  const Json placed = ask("place", {{"count", 20}});
  EXPECT_EQ(placed["order"].size(), 20U);
  for (const Json& host : placed["order"])
    EXPECT_EQ(std::ranges::count(ring, host.get<std::string>()), 0);
  EXPECT_EQ(ask("place", {{"count", 40}})["code"], "refused");
  EXPECT_EQ(ask("job_remove", {{"name", "train"}})["up"], true);
  EXPECT_EQ(tables(), plain);
}

TEST_F(Jobs, OutliveARestartWithTheirRoutesAndLeaveThePlainOnesBehind) {
  ask("job_add", job_fields("train", ring));
  const auto fitted = tables();
  daemon->stop();
  daemon = &world.bring_up(daemon->setup);
  world.run_for(3s);
  EXPECT_EQ(tables(), fitted);
  EXPECT_EQ(daemon->count<JobFitted>(), 0U);
  ask("job_remove", {{"name", "train"}});
  EXPECT_EQ(tables(), plain);
}

TEST_F(Jobs, EndWithTheirLifetime) {
  Json fields = job_fields("train", ring);
  fields["lifetime"] = 3;
  ask("job_add", fields);
  world.run_for(2900ms);
  EXPECT_NE(tables(), plain);
  world.run_for(1200ms);
  EXPECT_EQ(tables(), plain);
  EXPECT_EQ(daemon->count<JobExpired>(), 1U);
}

TEST_F(Jobs, AreFittedAgainOnceARepairIsDone) {
  ask("job_add", job_fields("train", ring));
  EXPECT_EQ(ask("plan", {{"fail", "spine-0"}})["jobs"][0]["before"], 1.0);
  world.apply("kill spine-0");
  world.run_for(500ms);
  EXPECT_EQ(world.faults(), "");
  const double repaired = speed();
  world.run_for(2s);
  EXPECT_GT(speed(), repaired);
  EXPECT_NEAR(ask("jobs")["jobs"][0]["speed"].get<double>(), speed(), 1e-3);
  EXPECT_EQ(world.faults(), "");
}

TEST_F(Jobs, MoveOffALinkThatRetrainsSlowly) {
  ask("job_add", job_fields("train", ring));
  for (const char* leaf : {"leaf-1", "leaf-2", "leaf-3"})
    world.apply(fmt::format("degrade {} 7 1x EDR", leaf));
  world.run_for(200s);
  EXPECT_NEAR(speed(), 1, 1e-3);
}

TEST_F(Jobs, ThatAreWrongChangeNothing) {
  const auto code_of = [&](const char* field, Json value) {
    Json fields = job_fields("train", ring);
    fields[field] = std::move(value);
    return ask("job_add", fields).value("code", "none");
  };
  EXPECT_EQ(code_of("hosts", "host-[70-73]"), "bad_name");
  EXPECT_EQ(code_of("name", "a b"), "bad_request");
  EXPECT_EQ(code_of("pattern", "mesh"), "bad_request");
  EXPECT_EQ(code_of("pattern", "pairs"), "bad_request");
  EXPECT_EQ(code_of("lifetime", 0), "bad_request");
  EXPECT_EQ(ask("job_remove", {{"name", "train"}})["code"], "refused");
  EXPECT_EQ(Operator(world, *daemon).code_of("job_add", job_fields("train", ring), false),
            "forbidden");
  EXPECT_EQ(ask("jobs")["jobs"], Json::array());
  EXPECT_EQ(tables(), plain);
  EXPECT_EQ(code_of("lifetime", 9), "none");
  EXPECT_EQ(code_of("lifetime", 9), "refused");
}

TEST(JobsOnATorus, AreRefusedWithTheReason) {
  World world("torus:5x5,hosts=1");
  const Operator at(world, world.bring_up({.options = "qos TRUE\nrouting_engine dfsssp\n"}));
  EXPECT_THAT(at.ask("job_add", job_fields("train", random_hosts(25, 9, 1))).value("error", ""),
              ::testing::HasSubstr("would need another SL"));
  EXPECT_EQ(at.ask("plan", {{"job", "host-[1-9]"}})["safe"], false);
}

TEST(JobsInACluster, KeepTheirRoutesThroughATakeover) {
  World world("ft2:8");
  TestDaemon& first = world.bring_up({.options = "sm_priority 9\n", .member = "a"});
  const sim::Fabric& fabric = world.fabric();
  TestDaemon& second =
      world.bring_up({.seat = fabric.seat(fabric.node_named("host-9")), .member = "b"});
  world.run_for(5s);
  const auto plain = addresses_and_routes_of(fabric);
  Operator(world, first).ask("job_add", job_fields("train", random_hosts(32, 24, 1)));
  const auto fitted = addresses_and_routes_of(fabric);
  EXPECT_NE(fitted, plain);
  world.run_for(1s);
  first.stop();
  world.run_for(30s);
  EXPECT_EQ(addresses_and_routes_of(fabric), fitted);
  EXPECT_EQ(Operator(world, second).ask("job_remove", {{"name", "train"}})["up"], true);
  EXPECT_EQ(addresses_and_routes_of(fabric), plain);
}

/// Jobs come and go while cables fail and return. One seed is ten rounds.
void play_jobs_and_faults(unsigned seed) {
  constexpr std::array patterns{"ring", "ring", "tree", "all-to-all"};
  World world(seed % 3 == 0 ? "ft2:8" : "ft3:4", seed);
  const unsigned hosts = seed % 3 == 0 ? 32 : 16;
  const TemporaryFolder cache;
  TestDaemon* daemon = &world.bring_up({.cache_dir = cache.path()});
  const auto plain = addresses_and_routes_of(world.fabric());
  std::vector<std::string> cables;
  for (const sim::DevicePort& port : world.fabric().ports()) {
    const sim::Device& device = world.fabric().device(port.node);
    if (port.peer != no_port && device.is_switch() &&
        world.fabric().device_of(port.peer).description != "host-0")
      cables.push_back(fmt::format("{} {}", device.description, port.number));
  }
  std::mt19937 random(seed);
  std::string pulled;
  for (unsigned round = 0; round < 10; ++round) {
    const std::string name = fmt::format("job{}", random() % 4);
    Json fields = job_fields(name, random_hosts(hosts, 2 + random() % (hosts - 1), random()));
    fields["pattern"] = patterns[random() % patterns.size()];
    if (Operator(world, *daemon).ask("job_add", fields).value("code", "") == "refused")
      Operator(world, *daemon).ask("job_remove", {{"name", name}});
    ASSERT_EQ(world.faults(), "") << "round " << round << "\n" << daemon->log();
    if (!pulled.empty()) world.apply("plug " + pulled);
    world.run_for(70s);
    pulled = cables[random() % cables.size()];
    world.apply("pull " + pulled);
    world.run_for(random() % 2 == 0 ? 300ms : 3s);
    ASSERT_EQ(world.faults(), "") << "round " << round << "\n" << daemon->log();
  }
  world.apply("plug " + pulled);
  world.run_for(70s);
  if (seed % 2 == 0) {
    daemon->stop();
    daemon = &world.bring_up(daemon->setup);
  }
  const Operator at(world, *daemon);
  const Json listed = at.ask("jobs");
  for (const Json& job : listed["jobs"]) at.ask("job_remove", {{"name", job["name"]}});
  EXPECT_EQ(world.faults(), "");
  EXPECT_EQ(addresses_and_routes_of(world.fabric()), plain) << daemon->log();
}

TEST(JobsAndFaults, LeaveTheFabricSoundAndThePlainRoutesBehind) {
  const unsigned first = number_from("WEFT_FIRST_SEED", 1);
  for (unsigned seed = first; seed < first + number_from("WEFT_SEEDS", 4) && !HasFailure();
       ++seed) {
    SCOPED_TRACE(fmt::format("WEFT_FIRST_SEED={}", seed));
    play_jobs_and_faults(seed);
  }
}

}  // namespace
}  // namespace weft::testing
