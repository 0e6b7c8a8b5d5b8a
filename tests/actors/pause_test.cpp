#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "messages/events/cluster.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/election.hpp"
#include "messages/events/sweep.hpp"
#include "tests/actors/host.hpp"

namespace weft::testing {
namespace {

constexpr std::string_view default_partition = "Default=0x7fff,ipoib:ALL=full;";

/// Shows a test the Sets that a daemon sends, and may send its SMInfo again, late.
class WatchedPort final : public MadPort {
 public:
  struct Hooks {
    std::function<void()> on_set;
    /// When an SMInfo MAD is to be repeated, if at all.
    std::function<std::optional<Duration>()> repeat_after;
  };

  WatchedPort(std::unique_ptr<MadPort> port, World& world, Hooks hooks)
      : port_(std::move(port)), world_(world), hooks_(std::move(hooks)) {}

  Guid guid() const override { return port_->guid(); }
  void start(Receiver receiver) override { port_->start(std::move(receiver)); }
  void set_is_sm(bool is_sm) override { port_->set_is_sm(is_sm); }

  bool send(const MadAddress& to, std::span<const std::uint8_t> bytes, Duration timeout) override {
    const auto header = decode<MadHeader>(bytes);
    const bool is_smp = header.management_class == ManagementClass::directed_route;
    if (is_smp && header.attribute != raw(SmpAttribute::sm_info)) {
      if (header.method == Method::set) hooks_.on_set();
    } else if (const auto delay = is_smp ? hooks_.repeat_after() : std::nullopt) {
      world_.simulator()->timeline().after(*delay,
                                           [weak = std::weak_ptr(port_), to, timeout,
                                            copy = std::vector(bytes.begin(), bytes.end())] {
                                             if (const auto port = weak.lock())
                                               port->send(to, copy, timeout);
                                           });
    }
    return port_->send(to, bytes, timeout);
  }

 private:
  std::shared_ptr<MadPort> port_;
  World& world_;
  Hooks hooks_;
};

/// Three members, the first of the highest priority, whose Sets are watched, and a client.
class WatchedCluster {
 public:
  explicit WatchedCluster(std::uint64_t seed = 1)
      : random(seed), world("ft2:4", seed, sim::TimeModel::assumed()), client(world, 7) {
    for (const unsigned member : {0, 1, 2}) {
      start(member);
      world.run_for(500ms);
    }
    world.run_for(1s);
  }

  void start(unsigned member) {
    const WatchedPort::Hooks hooks{[this, member] { note_set(member); },
                                   [this]() -> std::optional<Duration> {
                                     if (!repeats || random() % 8 != 0) return std::nullopt;
                                     return Duration(random() % 300'000'000);
                                   }};
    sms[member] =
        &world.start({.options = fmt::format("qos TRUE\nsm_priority {}\n", 9 - member),
                      .partitions = std::string(default_partition),
                      .seat = world.fabric().seat(2 * member),
                      .member = fmt::format("sm{}", member),
                      .wrap_port = [this, hooks](std::unique_ptr<MadPort> port) {
                        return std::make_unique<WatchedPort>(std::move(port), world, hooks);
                      }});
  }

  void register_service() {
    if (client.gets(service_request(++last_service_, client.gid())))
      confirmed.insert(last_service_);
  }

  std::size_t services() {
    const auto reply = client.ask(with_key(whole_table(SaAttribute::service)));
    return reply ? reply->count() : 0;
  }

  bool is_master(unsigned member) const {
    const auto roles = sms[member]->all<RoleChanged>();
    return !roles.empty() && roles.back().state == SmState::master;
  }

  /// Empty if the first member is the one master, nothing is lost, and the fabric is sound.
  std::string faults() {
    if (stale_sets_ > 0) return "a deposed master sent a Set";
    if (!is_master(0) || is_master(1) || is_master(2)) return "the wrong members are master";
    if (services() < confirmed.size()) return "a confirmed service was lost";
    return world.faults();
  }

  std::string logs() const {
    return fmt::format("\n--\n{}--\n{}--\n{}", sms[0]->log(), sms[1]->log(), sms[2]->log());
  }

  std::mt19937_64 random;
  bool repeats = false;
  std::set<std::uint64_t> confirmed;
  std::array<TestDaemon*, 3> sms{};

 private:
  /// A spell as master that has been followed by another must not write again.
  void note_set(unsigned member) {
    const std::pair spell(sms[member], sms[member]->count<RoleChanged>());
    const auto known = std::ranges::find(spells_, spell);
    if (known == spells_.end()) {
      spells_.push_back(spell);
    } else if (known + 1 != spells_.end() && spells_.back().first != spell.first) {
      ++stale_sets_;
    }
  }

  std::vector<std::pair<TestDaemon*, std::size_t>> spells_;
  std::size_t stale_sets_ = 0;
  std::uint64_t last_service_ = 0;

 public:
  // Its daemons use the members above until they end.
  World world;
  Host client;
};

TEST(Pauses, AMasterThatNobodyReplacedKeepsWhatHostsRegistered) {
  for (Duration length = 600ms; length < 2600ms; length += 200ms) {
    WatchedCluster cluster;
    cluster.register_service();
    cluster.sms[0]->pause();
    cluster.world.run_for(length);
    cluster.sms[0]->resume();
    cluster.world.run_for(5s);
    EXPECT_EQ(cluster.confirmed.size(), 1);
    EXPECT_EQ(cluster.faults(), "") << length.count() << cluster.logs();
  }
}

TEST(Pauses, AMasterOutsideAClusterKeepsWhatHostsRegisteredToo) {
  World world("ft2:4");
  TestDaemon& master = world.bring_up();
  Host client(world, 7);
  ASSERT_TRUE(client.gets(service_request(1, client.gid())));
  const unsigned told = client.port().reregistrations;
  master.pause();
  world.run_for(60s);
  master.resume();
  world.run_for(5s);
  EXPECT_THAT(master.log(), ::testing::HasSubstr("this process was stopped"));
  EXPECT_EQ(client.ask(with_key(whole_table(SaAttribute::service))).value().count(), 1);
  EXPECT_EQ(client.port().reregistrations, told);
}

TEST(Pauses, AMasterThatWakesInTheMiddleOfARepairSendsNothingAndReadsTheTables) {
  for (Duration delay = 0us; delay < 3ms; delay += 200us) {
    WatchedCluster cluster;
    World& world = cluster.world;
    world.apply("pull leaf-1 3");
    world.run_for(delay);
    cluster.sms[0]->pause();
    world.apply("plug leaf-1 3");
    world.apply("pull leaf-1 4");
    world.run_for(5s);
    ASSERT_TRUE(cluster.is_master(1));
    world.counters() = {};
    cluster.sms[0]->resume();
    world.run_for(3s);
    EXPECT_EQ(cluster.faults(), "") << delay.count() << cluster.logs();
    EXPECT_GE(world.counters().smps[SmpAttribute::linear_forwarding].gets, 6);
  }
}

TEST(Pauses, AMasterThatRestartsAtOnceLetsAStandbysCopyWin) {
  WatchedCluster cluster;
  cluster.register_service();
  cluster.sms[0]->stop();
  cluster.start(0);
  cluster.world.run_for(5s);
  EXPECT_EQ(cluster.faults(), "") << cluster.logs();
}

TEST(Pauses, AStandbyThatWasStoppedLetsTheLaterCopyWin) {
  WatchedCluster cluster;
  cluster.sms[1]->pause();
  for (int count = 0; count < 5; ++count) cluster.register_service();
  cluster.world.run_for(20s);
  cluster.sms[0]->stop();
  cluster.sms[1]->resume();
  cluster.world.run_for(5s);
  EXPECT_TRUE(cluster.is_master(1));
  EXPECT_EQ(cluster.services(), 5) << cluster.logs();
}

TEST(Takeover, PartitionsAndQosStayUntilTheNewMasterIsReloaded) {
  for (const bool hands_over : {false, true}) {
    WatchedCluster cluster;
    World& world = cluster.world;
    const auto of_own_files = settings_of(world.fabric());
    cluster.sms[0]->setup.partitions += "Tenant=0x10:ALL_CAS=full;#" + std::string(300'000, 'x');
    cluster.sms[0]->setup.options += "qos_sl2vl 0,1,1,0\n";
    ASSERT_TRUE(cluster.sms[0]->reload().accepted);
    world.run_for(1s);
    const auto in_force = settings_of(world.fabric());
    ASSERT_NE(in_force, of_own_files);

    for (const unsigned member : {0, 1}) {
      cluster.sms[member]->stop(hands_over);
      world.run_for(30s);
      ASSERT_TRUE(cluster.is_master(member + 1));
      EXPECT_EQ(settings_of(world.fabric()), in_force);
      EXPECT_EQ(cluster.sms[member + 1]->all<PolicyInherited>().at(0).keys,
                "partition_config_file, qos_sl2vl");
    }
    ASSERT_TRUE(cluster.sms[2]->reload().accepted);
    world.run_for(1s);
    EXPECT_EQ(settings_of(world.fabric()), of_own_files);
  }
}

TEST(Takeover, AReloadThatHandsOverBringsItsPolicyAlong) {
  WatchedCluster cluster;
  const auto before = settings_of(cluster.world.fabric());
  cluster.sms[0]->setup.partitions += "Tenant=0x10:ALL_CAS=full;";
  cluster.sms[0]->setup.options += "sm_priority 1\n";
  ASSERT_TRUE(cluster.sms[0]->reload().accepted);
  cluster.world.run_for(3s);
  ASSERT_TRUE(cluster.is_master(1));
  EXPECT_EQ(cluster.sms[1]->count<PolicyInherited>(), 1);
  EXPECT_NE(settings_of(cluster.world.fabric()), before);
}

TEST(Takeover, NoReloadGoesFromOwnOrInheritedPartitionsToNoFile) {
  for (const unsigned master : {0, 1}) {
    WatchedCluster cluster;
    cluster.sms[1]->setup.partitions.clear();
    ASSERT_TRUE(cluster.sms[1]->reload().accepted);
    cluster.sms[0]->setup.partitions += "Tenant=0x10:ALL_CAS=full;";
    ASSERT_TRUE(cluster.sms[0]->reload().accepted);
    cluster.world.run_for(1s);
    const auto in_force = settings_of(cluster.world.fabric());
    if (master == 1) cluster.sms[0]->stop();
    cluster.world.run_for(3s);
    cluster.sms[master]->setup.partitions.clear();
    EXPECT_FALSE(cluster.sms[master]->reload().accepted);
    cluster.world.run_for(3s);
    EXPECT_EQ(settings_of(cluster.world.fabric()), in_force);
  }
}

/// One member at a time stands still, for 1 ms to 40 s, while cables change and a client registers.
void play_pauses(WatchedCluster& cluster) {
  World& world = cluster.world;
  auto& random = cluster.random;
  const auto wait = [&](double longest_exponent) {
    const double exponent = std::uniform_real_distribution(4.0, longest_exponent)(random);
    world.run_for(Duration(std::llround(std::pow(10.0, exponent))));
  };
  const auto change_a_cable = [&] {
    world.apply(fmt::format("{} leaf-{} 3", random() % 2 == 0 ? "pull" : "plug", random() % 4));
  };
  for (unsigned pauses = 1 + random() % 3; pauses > 0; --pauses) {
    TestDaemon& sm = *cluster.sms[random() % 2 == 0 ? 0 : random() % 3];
    if (random() % 2 == 0) change_a_cable();
    wait(7);
    sm.pause();
    if (random() % 2 == 0) change_a_cable();
    random() % 2 == 0 ? wait(10.6) : world.run_for(Duration(random() % 3'000'000'000));
    sm.resume();
    wait(9.5);
  }
}

/// Before each disturbance every member has all of the state, so none may be lost.
std::string play_pause_schedule(std::uint64_t seed) {
  WatchedCluster cluster(seed);
  World& world = cluster.world;
  cluster.repeats = seed % 2 == 0;
  for (unsigned round = 0; round < 3; ++round) {
    cluster.register_service();
    const unsigned member = cluster.random() % 3;
    const unsigned kind = cluster.random() % 6;
    if (kind < 2) {
      cluster.sms[member]->stop(kind == 1);
      world.run_for(Duration(cluster.random() % 2 * (cluster.random() % 2'000'000'000)));
      cluster.start(member);
    } else if (kind == 2) {
      cluster.sms[member]->reload();
    }
    play_pauses(cluster);
    world.apply("heal");
    world.run_for(15s);
    // The longest wait is that of a link which has earned its quarantine.
    for (int turn = 0; turn < 100 && !world.faults().empty(); ++turn) world.run_for(5s);
    if (const std::string found = cluster.faults(); !found.empty()) return found + cluster.logs();
  }
  return {};
}

/// WEFT_SEEDS says how many schedules to play, and WEFT_FIRST_SEED where to begin.
TEST(Pauses, SeededPausesAndRestartsLoseNothingAndLetNoDeposedMasterWrite) {
  const std::uint64_t first = number_from("WEFT_FIRST_SEED", 1);
  const std::uint64_t count = number_from("WEFT_SEEDS", 24);
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const std::string faults = play_pause_schedule(seed);
    EXPECT_TRUE(faults.empty()) << "seed " << seed << ": "
                                << (count == 1 ? faults : faults.substr(0, faults.find('\n')));
  }
}

}  // namespace
}  // namespace weft::testing
