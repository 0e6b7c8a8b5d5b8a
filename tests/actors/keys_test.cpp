// M_Keys at protection level 2 and without a lease, so that a lost key would be lost for good.

#include "messages/events/keys.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "messages/events/election.hpp"
#include "tests/actors/operator.hpp"

namespace weft::testing {
namespace {

using ::testing::HasSubstr;

constexpr MKey first_key{0x5ec2e7aa, true};
constexpr MKey second_key{0x5ec2e7bb, true};

/// Subnet managers on hosts 0, 2 and so on, in the order of their priorities.
class KeyedSite {
 public:
  KeyedSite(unsigned count, bool clustered, MKey key, std::uint64_t seed = 1,
            std::string options = {})
      : world("ft2:4", seed, sim::TimeModel::assumed()),
        sms(count),
        clustered_(clustered),
        options_(std::move(options)) {
    for (unsigned member = 0; member < count; ++member) {
      start(member, key);
      world.run_for(2s);
    }
  }

  void start(unsigned member, MKey key) {
    configured[member] = key;
    sms[member] = &world.start({.options = options_of(member),
                                .cache_dir = caches[member].path(),
                                .seat = world.fabric().seat(2 * member),
                                .member = clustered_ ? name_of(member) : ""});
  }

  bool reload(unsigned member, MKey key) {
    configured[member] = key;
    sms[member]->setup.options = options_of(member);
    return sms[member]->reload().accepted;
  }

  /// Nothing more reaches its disk.
  void kill(unsigned member) {
    sms[member]->disk->abandon();
    sms[member]->stop();
  }

  std::vector<unsigned> masters() const {
    std::vector<unsigned> found;
    for (unsigned member = 0; member < sms.size(); ++member) {
      const auto roles = sms[member]->all<RoleChanged>();
      if (!sms[member]->exit_status && !roles.empty() && roles.back().state == SmState::master)
        found.push_back(member);
    }
    return found;
  }

  /// The end ports that hold their key under this one.
  std::size_t holders(MKey key) {
    const sim::Fabric& fabric = world.fabric();
    return std::ranges::count_if(fabric.port_indices(), [&](PortIndex index) {
      const sim::DevicePort& port = fabric.port(index);
      return fabric.is_end_port(index) && port.info.m_key == key.for_port(port.guid) &&
             port.info.m_key_protection == 2;
    });
  }

  /// Whether there is one master, which every port answers.
  bool is_managed() {
    if (masters().size() != 1 || !world.faults().empty()) return false;
    const Json answer = Operator(world, *sms[masters()[0]]).ask("isolation");
    return answer.value("hosts", 0) == 8 && answer["ports"].empty();
  }

  bool recovers(Duration limit = 90s) {
    for (const Instant end = world.now() + limit; world.now() < end;) {
      world.run_for(2s);
      if (is_managed()) return true;
    }
    return false;
  }

  std::string problems(unsigned member) {
    return Operator(world, *sms[member]).ask("status").dump();
  }

  std::string logs() const {
    std::string text;
    for (const TestDaemon* sm : sms) text += "--\n" + sm->log();
    return text;
  }

  static std::string name_of(unsigned member) { return fmt::format("sm{}", member); }

  static constexpr std::size_t end_ports = 14;
  std::array<TemporaryFolder, 3> caches;
  World world;
  std::vector<TestDaemon*> sms;
  std::array<MKey, 3> configured{};

 private:
  std::string options_of(unsigned member) const {
    return fmt::format(
        "m_key {:#x}\nm_key_per_port {}\nm_key_protection_level 2\nsm_priority {}\n{}",
        configured[member].value, configured[member].is_per_port, 9 - member, options_);
  }

  bool clustered_;
  std::string options_;
};

TEST(MKeys, EachPortGetsItsOwnAndNoSmpCarriesTheSecret) {
  KeyedSite site(1, false, first_key);
  EXPECT_EQ(site.holders(first_key), KeyedSite::end_ports) << site.logs();
  bool has_leaked = false;
  site.world.simulator()->network().watch([&](PortIndex arrival, const SmpPacket& packet) {
    const sim::Fabric& fabric = site.world.fabric();
    const Guid port = fabric.port(fabric.end_port_of(arrival)).guid;
    has_leaked |= packet.m_key != 0 && packet.m_key != first_key.for_port(port) &&
                  packet.m_key != second_key.for_port(port);
    return true;
  });
  site.world.apply("reboot host-3");
  site.world.run_for(2s);
  ASSERT_TRUE(site.reload(0, second_key));
  site.world.run_for(2s);
  site.kill(0);
  site.start(0, second_key);
  EXPECT_TRUE(site.recovers(2s)) << site.logs();
  EXPECT_EQ(site.holders(second_key), KeyedSite::end_ports);
  EXPECT_FALSE(has_leaked);
  EXPECT_THAT(site.logs(), ::testing::Not(HasSubstr("5ec2e7")));
  using enum std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(site.caches[0].path("weft-keys")).permissions(),
            owner_read | owner_write);
  site.world.simulator()->network().watch({});
}

TEST(MKeys, ARotationWaitsForTheDiskAndForEveryStandby) {
  for (const bool cuts_link : {false, true}) {
    KeyedSite site(2, true, first_key);
    cuts_link ? site.world.members().cut("sm1") : site.sms[0]->disk->set(TestDisk::State::full);
    ASSERT_TRUE(site.reload(0, second_key));
    site.world.run_for(20s);
    EXPECT_EQ(site.holders(first_key), KeyedSite::end_ports);
    EXPECT_EQ(site.masters(), std::vector{0U});
    EXPECT_THAT(site.problems(0),
                HasSubstr(cuts_link ? "has no copy" : "weft-keys has not been written"));

    site.world.members().mend();
    site.sms[0]->disk->set(TestDisk::State::sound);
    EXPECT_TRUE(site.recovers(30s)) << site.logs();
    EXPECT_EQ(site.holders(second_key), KeyedSite::end_ports);
    EXPECT_TRUE(site.sms[0]->all<KeyRotation>().back().done);

    // The standby still has the old key in its own file.
    site.kill(0);
    EXPECT_TRUE(site.recovers(4s)) << site.logs();
    EXPECT_EQ(site.holders(second_key), KeyedSite::end_ports);
  }
}

TEST(MKeys, APortStaysReadableUntilItsCableIsStored) {
  KeyedSite site(1, false, first_key);
  site.kill(0);
  for (const NodeIndex node : site.world.fabric().node_indices())
    site.world.simulator()->apply({.kind = sim::FaultKind::reboot, .nodes = {node}});
  std::filesystem::remove(site.caches[0].path("neighbors"));
  site.start(0, first_key);
  site.sms[0]->disk->set(TestDisk::State::full);
  site.world.run_for(3s);
  EXPECT_EQ(site.world.faults(), "");
  EXPECT_THAT(site.problems(0), HasSubstr("protection level 1"));
  site.sms[0]->crash("keys");
  site.world.run_for(15s);
  EXPECT_EQ(site.holders(first_key), 0U) << site.logs();
  site.kill(0);
  site.start(0, first_key);
  EXPECT_TRUE(site.recovers(2s)) << site.logs();
}

TEST(MKeys, MovedCablesComeBack) {
  KeyedSite site(1, false, first_key, 1, "m_key_lease_period 30");
  site.world.apply("cable leaf-1 3 spine-0 3");
  site.world.apply("cable leaf-2 3 spine-0 2");
  EXPECT_TRUE(site.recovers()) << site.logs();
  // Nobody can tell which host is where before their leases have run out.
  site.world.apply("cable host-3 1 leaf-2 2");
  site.world.apply("cable host-5 1 leaf-1 2");
  EXPECT_TRUE(site.recovers()) << site.logs();
}

TEST(MKeys, StandbysWithoutAClusterRotateIfTheyAreReloadedFirst) {
  for (const unsigned level : {1, 2}) {
    const MKey next{second_key.value};
    KeyedSite site(2, false, {first_key.value}, 1, fmt::format("m_key_protection_level {}", level));
    ASSERT_TRUE(site.reload(1, next));
    site.world.run_for(5s);
    site.kill(1);
    site.start(1, next);
    site.world.run_for(5s);
    ASSERT_TRUE(site.reload(0, next));
    site.world.run_for(10s);
    for (const RoleChanged& role : site.sms[1]->all<RoleChanged>())
      EXPECT_NE(role.state, SmState::master) << site.logs();
    site.kill(0);
    EXPECT_TRUE(site.recovers(20s)) << site.logs();
  }
}

/// Rotates on the master alone, with a fault before it and a crash at some step of it.
std::string play_rotation(KeyedSite& site, MKey next, std::mt19937_64& random) {
  World& world = site.world;
  const unsigned master = site.masters().at(0);
  const MKey before = site.configured[master];
  switch (random() % 8) {
    case 0: site.sms[master]->disk->set(TestDisk::State::full); break;
    case 1: site.sms[master]->disk->set(TestDisk::State::hung); break;
    case 2: world.members().cut(KeyedSite::name_of(random() % 3), random() % 2 == 0); break;
    case 3: world.apply("pull host-7 1"); break;
    case 4: world.apply("lose 0.03"); break;
    default: break;
  }
  if (!site.reload(master, next)) return "the reload was refused";
  const std::size_t goal = random() % (KeyedSite::end_ports + 2);
  goal == 0 ? world.run_for(Duration(random() % 20'000'000))
            : void(world.run_until([&] { return site.holders(next) >= goal; }, 2s));
  if (random() % 5 == 0) {
    site.sms[master]->crash(std::array{"keys", "links", "discovery", "sweep"}[random() % 4]);
    world.run_for(Duration(random() % 20'000'000));
  }
  site.kill(master);
  world.run_for(Duration(random() % 2'000'000'000));
  world.apply("heal");
  world.members().mend();
  if (site.sms.size() > 1 && !site.recovers()) return "the standbys cannot reach every port";
  // The operator may have gone back to the old file.
  site.start(master, random() % 3 == 0 ? before : next);
  world.run_for(5s);
  if (!site.recovers() || site.masters() != std::vector{0U}) return "a port is locked out";
  return {};
}

/// WEFT_SEEDS says how many schedules to play, and WEFT_FIRST_SEED where to begin.
TEST(MKeys, SeededCrashesAndFailoversDuringRotationsLockNoPortOut) {
  const std::uint64_t first = number_from("WEFT_FIRST_SEED", 1);
  const std::uint64_t count = number_from("WEFT_SEEDS", 6);
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    std::mt19937_64 random(seed);
    const auto new_key = [&] { return MKey{random() | 1, random() % 3 != 0}; };
    std::vector keys{new_key()};
    const bool clustered = seed % 3 != 0;
    KeyedSite site(clustered ? 3 : 1, clustered, keys.front(), seed);
    std::string fault;
    site.world.simulator()->network().on_set([&](PortIndex index) {
      const sim::DevicePort& port = site.world.fabric().port(index);
      if (std::ranges::none_of(
              keys, [&](MKey key) { return port.info.m_key == key.for_port(port.guid); }))
        fault = "a port holds a key that it was never granted";
    });
    for (unsigned round = 0; round < 3 && fault.empty(); ++round) {
      const std::string found = play_rotation(site, keys.emplace_back(new_key()), random);
      fault += found;
    }
    if (fault.empty() && !(site.reload(0, keys.emplace_back(new_key())) && site.recovers() &&
                           site.holders(keys.back()) == KeyedSite::end_ports))
      fault = "the last rotation did not reach every port";
    site.world.simulator()->network().on_set({});
    EXPECT_EQ(fault, "") << "seed " << seed << '\n' << (count == 1 ? site.logs() : "");
  }
}

}  // namespace
}  // namespace weft::testing
