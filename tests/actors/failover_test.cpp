#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "messages/events/cluster.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/election.hpp"
#include "messages/events/sweep.hpp"
#include "tests/actors/host.hpp"

namespace weft::testing {
namespace {

using ::testing::HasSubstr;

constexpr Gid own_mgid{0xff12'401b'ffff'0000, 0x42};

/// Three subnet managers on three leaves of a tree, the first of the highest priority, and a client
/// on the fourth.
class Site {
 public:
  explicit Site(bool clustered, std::uint64_t seed = 1)
      : world("ft2:4", seed, sim::TimeModel::assumed()), client(world, 7), clustered_(clustered) {
    for (const unsigned member : {0, 1, 2}) {
      start(member);
      world.run_for(500ms);
    }
    world.run_for(1s);
  }

  void start(unsigned member, std::string_view options = {}) {
    sms[member] =
        &world.start({.options = fmt::format("qos TRUE\nsm_priority {}\n{}", 9 - member, options),
                      .seat = world.fabric().seat(2 * member),
                      .member = clustered_ ? fmt::format("sm{}", member) : ""});
  }

  bool registers() {
    return client.gets(plain_join(broadcast_mgid, client.gid())) &&
           client.gets(join_like(usual_group(), own_mgid, client.gid())) &&
           client.gets(service_request(7, client.gid())) && client.gets(subscription_request(64)) &&
           client.gets(alias_request(Method::set, client.lid(), 1, Guid{0xa1}));
  }

  /// How many members, services and subscriptions the SA has, and whether it knows the alias.
  std::vector<std::size_t> registrations() {
    std::vector<std::size_t> counts;
    for (const auto kind :
         {SaAttribute::mc_member, SaAttribute::service, SaAttribute::inform_info_record}) {
      const auto reply = client.ask(with_key(whole_table(kind)));
      counts.push_back(reply ? reply->count() : 0);
    }
    counts.push_back(client.gets(path_request(client.gid(), {default_subnet_prefix, 0xa1})) ? 1
                                                                                            : 0);
    return counts;
  }

  /// How long it takes until the SA answers.
  Duration outage() {
    const Instant began = world.now();
    while (!client.gets(path_request(client.gid(), client.gid())) && world.now() - began < 60s) {
    }
    return world.now() - began;
  }

  /// The running SMs that say that they are master.
  std::vector<unsigned> masters() const {
    std::vector<unsigned> found;
    for (const unsigned member : {0, 1, 2}) {
      const auto roles = sms[member]->all<RoleChanged>();
      if (!sms[member]->exit_status && !roles.empty() && roles.back().state == SmState::master)
        found.push_back(member);
    }
    return found;
  }

  /// Empty if this is the one master, every host follows it, and the fabric is sound.
  std::string faults(unsigned master) {
    if (masters() != std::vector{master})
      return fmt::format("the masters are {}\n{}", fmt::join(masters(), " "), logs());
    const sim::Fabric& fabric = world.fabric();
    for (NodeIndex host = 0; host < 8; ++host) {
      if (fabric.port(fabric.seat(host)).info.master_sm_lid.value() !=
          fabric.port(fabric.seat(2 * master)).info.lid.value())
        return fmt::format("host {} follows another SM\n{}", host, logs());
    }
    const std::string found = world.faults();
    return found.empty() ? found : found + logs();
  }

  std::string logs() const {
    return fmt::format("--\n{}--\n{}--\n{}", sms[0]->log(), sms[1]->log(), sms[2]->log());
  }
  std::uint64_t sets(SmpAttribute attribute) { return world.counters().smps[attribute].sets; }

  World world;
  Host client;
  std::array<TestDaemon*, 3> sms{};

 private:
  bool clustered_;
};

const std::vector<std::size_t> all_registrations{2, 1, 1, 1};

TEST(Failover, AStandbyWritesNothing) {
  Site site(true);
  site.world.counters() = {};
  site.sms[2]->stop();
  site.start(2, "qos_high_limit 9\nsubnet_timeout 9");
  site.world.run_for(60s);
  EXPECT_EQ(site.world.counters().total().sets, 0U);
  EXPECT_EQ(site.faults(0), "");
}

TEST(Failover, WithoutAClusterHostsRegisterAgainWithinSeconds) {
  Site site(false);
  ASSERT_TRUE(site.registers());
  const auto routes = addresses_and_routes_of(site.world.fabric());
  const unsigned told = site.client.port().reregistrations;
  site.sms[0]->stop();
  EXPECT_LT(site.outage(), 3s);
  site.world.run_for(2s);
  EXPECT_EQ(site.faults(1), "");
  EXPECT_EQ(addresses_and_routes_of(site.world.fabric()), routes);
  EXPECT_EQ(site.client.port().reregistrations, told + 1);
}

/// The PathRecords from one host to every host and switch.
std::vector<std::vector<std::uint8_t>> paths_of(Host& host, const sim::Fabric& fabric) {
  std::vector<std::vector<std::uint8_t>> paths;
  for (const NodeIndex node : fabric.node_indices()) {
    const Gid gid{default_subnet_prefix, raw(fabric.port(fabric.seat(node)).guid)};
    const auto reply = host.ask(path_request(host.gid(), gid));
    if (!reply || !reply->ok()) break;
    paths.emplace_back(reply->packet.bytes.begin() + sizeof(SaHeader), reply->packet.bytes.end());
  }
  return paths;
}

TEST(Failover, TheAnswersBeforeTheTablesAreReadAreThoseOfTheInstalledRoutes) {
  for (const char* options : {"", "qos TRUE", "routing_engine updn\nlmc 2"}) {
    for (const char* fault : {"heal", "degrade leaf-1 3 1x SDR", "degrade host-5 1 1x SDR"}) {
      SCOPED_TRACE(fmt::format("{}; {}", options, fault));
      World world("ft2:4", 1, sim::TimeModel::assumed());
      world.apply(fault);
      TestDaemon& first = world.bring_up({.options = options});
      Host client(world, 7);
      const auto installed = paths_of(client, world.fabric());
      ASSERT_EQ(installed.size(), 14U);
      first.stop();

      TestDaemon& second = world.start({.options = options});
      ASSERT_TRUE(world.run_until([&] { return second.count<SaAnswersEarly>() > 0; }));
      world.hold({second.children().by_name.at("routing").id()});
      EXPECT_EQ(paths_of(client, world.fabric()), installed);
      EXPECT_EQ(second.count<SubnetUp>(), 0U);
    }
  }
}

TEST(Failover, TheSaDoesNotWaitForSetsThatOnlyChangeATimeout) {
  for (const char* change : {"subnet_timeout 16", "m_key_lease_period 9"}) {
    SCOPED_TRACE(change);
    World world("ft2:4", 1, sim::TimeModel::assumed());
    world.bring_up({.options = "m_key 0x10"}).stop();
    const PortInfo& host = world.fabric().port(world.fabric().seat(7)).info;
    const auto timeouts = [&] {
      return std::pair<int, int>(host.subnet_timeout, host.m_key_lease_period);
    };
    const auto before = timeouts();

    const TestDaemon& second = world.start({.options = fmt::format("m_key 0x10\n{}", change)});
    ASSERT_TRUE(world.run_until([&] { return second.count<SaAnswersEarly>() > 0; }));
    EXPECT_EQ(timeouts(), before);
    ASSERT_TRUE(world.run_until([&] { return second.count<SubnetUp>() > 0; }));
    EXPECT_TRUE(timeouts().first == 16 || timeouts().second == 9);
  }
}

TEST(Failover, AMemberTakesOverWithAllStateAndRewritesNoTable) {
  Site site(true);
  // These routes are not those that a cold start would give.
  site.world.apply("pull leaf-3 4");
  site.world.run_for(2s);
  ASSERT_TRUE(site.registers());
  ASSERT_EQ(site.registrations(), all_registrations);
  const auto routes = addresses_and_routes_of(site.world.fabric());
  const unsigned told = site.client.port().reregistrations;
  site.world.counters() = {};

  site.sms[0]->stop();
  EXPECT_LT(site.outage(), 1s);
  site.world.run_for(2s);
  EXPECT_EQ(site.faults(1), "");
  EXPECT_EQ(site.registrations(), all_registrations) << site.logs();

  // The member of the highest priority returns, and takes over in the same way.
  site.start(0);
  site.world.run_for(5s);
  EXPECT_EQ(site.faults(0), "");
  EXPECT_EQ(site.registrations(), all_registrations) << site.logs();
  EXPECT_EQ(addresses_and_routes_of(site.world.fabric()), routes);
  EXPECT_EQ(site.client.port().reregistrations, told + 2) << site.logs();
  using enum SmpAttribute;
  for (const auto table : {linear_forwarding, sl2vl_table, vl_arbitration, pkey_table})
    EXPECT_EQ(site.sets(table), 0U) << to_string(table);
}

TEST(Failover, AMasterWhoseHostDiesIsReplacedWithinSeconds) {
  for (const bool clustered : {false, true}) {
    Site site(clustered);
    site.sms[0]->pause();
    site.world.members().cut("sm0", true);
    site.world.apply("kill host-0");
    EXPECT_LT(site.outage(), 3s) << site.logs();
  }
}

TEST(Failover, AStopHandsOverFirst) {
  Site site(true);
  ASSERT_TRUE(site.registers());
  site.sms[0]->stop(true);
  EXPECT_THAT(site.sms[1]->log(), HasSubstr("HANDOVER"));
  EXPECT_LT(site.outage(), 200ms);
  EXPECT_EQ(site.registrations(), all_registrations);
  EXPECT_EQ(site.faults(1), "");
}

TEST(Failover, AStopEndsAsSoonAsAStandbyThatHasJustStartedAcceptsTheHandover) {
  for (Duration delay = 2ms; delay < 4s; delay *= 4) {
    World world("ft2:4", 1, sim::TimeModel::assumed());
    const std::string slow_polls = "sminfo_polling_timeout 10000\n";
    TestDaemon& master = world.bring_up({.options = slow_polls + "sm_priority 9"});
    TestDaemon& standby = world.start({.options = slow_polls, .seat = world.fabric().seat(5)});
    world.run_for(delay);
    const Instant stop = world.now();
    master.stop(true);
    EXPECT_LT(world.now() - stop, 500ms) << master.log();
    world.run_for(1s);
    EXPECT_THAT(standby.log(), HasSubstr("SUBNET UP")) << delay.count();
  }
}

TEST(Failover, ACutLinkMakesNoSecondMasterAndAStandbyKnowsWhatItLacks) {
  for (const bool silently : {false, true}) {
    for (const bool changes : {false, true}) {
      Site site(true);
      ASSERT_TRUE(site.registers());
      site.world.run_for(20s);
      site.world.members().cut("sm0", silently);
      site.world.run_for(20s);
      EXPECT_EQ(site.faults(0), "");
      const unsigned told = site.client.port().reregistrations;
      if (changes) {
        ASSERT_TRUE(site.client.gets(service_request(8, site.client.gid())));
      }
      site.sms[0]->stop();
      site.world.run_for(5s);
      EXPECT_EQ(site.faults(1), "");
      EXPECT_EQ(site.client.port().reregistrations, told + 1) << site.logs();
      EXPECT_EQ(site.sms[1]->log().find("nothing is missing") == std::string::npos, changes);
    }
  }
}

TEST(Failover, AStoppedStandbyDelaysNoClientAndCatchesUp) {
  Site site(true);
  site.sms[1]->pause();
  for (std::uint64_t id = 100; id < 300; ++id)
    ASSERT_TRUE(site.client.gets(service_request(id, site.client.gid())));
  site.world.run_for(10s);
  site.sms[1]->resume();
  site.world.run_for(10s);
  site.sms[0]->stop();
  site.world.run_for(2s);
  EXPECT_EQ(site.registrations()[1], 200U) << site.logs();
}

TEST(Failover, AMasterOnALossyPathIsNotDeposed) {
  Site site(false);
  site.world.apply("lose 0.2");
  site.world.run_for(300s);
  EXPECT_EQ(site.sms[0]->count<RoleChanged>(), 1U);
  for (const unsigned member : {1, 2})
    EXPECT_THAT(site.sms[member]->log(), ::testing::Not(HasSubstr("now master")));
}

TEST(Failover, ASplitHealsWithOneMasterAndAllHostsRegisterAgain) {
  for (const bool clustered : {false, true}) {
    Site site(clustered);
    site.world.apply("split leaf-2 leaf-3 spine-1");
    site.world.run_for(10s);
    EXPECT_EQ(site.masters(), (std::vector{0U, 2U})) << site.logs();
    EXPECT_TRUE(site.registers());
    const unsigned told = site.client.port().reregistrations;
    // The sweeps that meet each other take seconds.
    site.world.apply("slow leaf-1 20");
    site.world.apply("plug leaf-3 3");
    site.world.run_for(20s);
    site.world.apply("heal");
    site.world.run_for(15s);
    EXPECT_EQ(site.faults(0), "");
    EXPECT_GT(site.client.port().reregistrations, told);
  }
}

TEST(Failover, AReturningMasterTrustsNothingOfItsOwn) {
  Site site(false);
  ASSERT_TRUE(site.registers());
  const auto settings = settings_of(site.world.fabric());
  site.sms[1]->setup.options += "sm_priority 15\nqos_sl2vl 1,1,1,1\nrouting_engine updn";
  site.sms[1]->reload();
  site.world.run_for(5s);
  EXPECT_EQ(site.faults(1), "");
  EXPECT_NE(settings_of(site.world.fabric()), settings);
  const unsigned told = site.client.port().reregistrations;
  site.sms[1]->stop();
  site.world.run_for(5s);
  EXPECT_EQ(site.faults(0), "");
  EXPECT_EQ(settings_of(site.world.fabric()), settings);
  EXPECT_EQ(site.registrations()[1], 0U);
  EXPECT_EQ(site.client.port().reregistrations, told + 1);
}

TEST(Failover, AStoredStateIsNotTrustedAfterAnotherSmHasServed) {
  const TemporaryFolder folder;
  World world("ft2:4");
  Host client(world, 7);
  world.bring_up({.cache_dir = folder.path()}).stop();
  world.bring_up({.seat = world.fabric().seat(2)}).stop();
  const unsigned told = client.port().reregistrations;
  world.bring_up({.cache_dir = folder.path()});
  EXPECT_EQ(client.port().reregistrations, told + 1);
}

TEST(Failover, AMasterWhoseCableReturnsStandsForElectionAgain) {
  for (const bool clustered : {false, true}) {
    Site site(clustered);
    site.world.apply("pull host-0 1");
    site.world.run_for(30s);
    site.world.apply("plug host-0 1");
    site.world.run_for(10s);
    EXPECT_THAT(site.sms[0]->log(),
                HasSubstr("now discovering: the local port is connected again"));
    EXPECT_EQ(site.faults(0), "");
  }
}

TEST(Failover, ADifferentConfigurationIsToldOfAtOnce) {
  for (const bool clustered : {false, true}) {
    Site site(clustered);
    EXPECT_THAT(site.logs(), ::testing::Not(HasSubstr("configured differently")));
    site.sms[1]->setup.options += "qos_sl2vl 1,1,1,1\nsa_key 0x5ec2e7";
    site.sms[1]->reload();
    site.world.run_for(1s);
    for (const unsigned member : {0, 1}) {
      EXPECT_THAT(site.sms[member]->log(),
                  HasSubstr(clustered ? "qos_sl2vl, sa_key" : "configured differently"));
    }
    EXPECT_THAT(site.logs(), ::testing::Not(HasSubstr("5ec2e7")));
  }
}

/// Empty if the first member is master again, and every host is served.
std::string faults_at_the_end(Site& site, sim::LinuxHosts& hosts) {
  if (site.logs().find("actor failed") != std::string::npos) return site.logs();
  const std::string found = faults_of(site.world, hosts);
  return found.empty() ? site.faults(0) : found + site.logs();
}

/// Plays crashes, pauses, splits and cut links in a seeded order, while a client registers
/// services.
std::string play_failovers(std::uint64_t seed) {
  Site site(true, seed);
  sim::LinuxHosts hosts(*site.world.simulator());
  std::mt19937_64 random(seed);
  World& world = site.world;
  const auto wait = [&] {
    world.run_for(Duration(random() % (random() % 2 == 0 ? 50'000'000 : 4'000'000'000)));
  };
  std::set<std::uint64_t> confirmed;
  unsigned told = site.client.port().reregistrations;
  const auto serve = [&](std::uint64_t id) {
    if (std::exchange(told, site.client.port().reregistrations) != told) confirmed.clear();
    if (site.client.gets(service_request(id, site.client.gid()))) confirmed.insert(id);
  };
  const auto split = [&](unsigned leaf) {
    world.apply(fmt::format("split leaf-{}{}", leaf, random() % 2 == 0 ? " leaf-3 spine-0" : ""));
  };
  for (std::uint64_t step = 0; step < 12; step += 2) {
    const unsigned member = random() % 3;
    TestDaemon& sm = *site.sms[member];
    const unsigned kind = random() % 5;
    serve(step);
    if (kind < 2) sm.stop(kind == 1);
    if (kind == 2) sm.pause();
    if (kind == 3) split(member);
    if (kind == 4 || random() % 4 == 0)
      world.members().cut(fmt::format("sm{}", random() % 3), random() % 2 == 0);
    wait();
    serve(step + 1);
    if (kind < 2) site.start(member);
    if (kind == 2) sm.resume();
    if (kind == 3) world.apply("heal");
    if (random() % 2 == 0) world.members().mend();
    wait();
  }
  world.members().mend();
  world.run_for(15s);
  for (int round = 0; round < 97 && !site.faults(0).empty(); ++round) world.run_for(5s);
  serve(99);
  // A service that was confirmed is still there, unless its host has been told to register again.
  if (site.registrations()[1] < confirmed.size()) return "a service was lost\n" + site.logs();
  return faults_at_the_end(site, hosts);
}

TEST(Failover, SeededFaultsEndWithOneMasterAndASoundFabric) { play_seeds(24, play_failovers); }

}  // namespace
}  // namespace weft::testing
