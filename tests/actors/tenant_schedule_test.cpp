#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "messages/events/election.hpp"
#include "tests/actors/operator.hpp"

namespace weft::testing {
namespace {

/// Three members of a cluster, and clients that move hosts in and out of partitions.
class Cloud {
 public:
  static constexpr std::array<NodeIndex, 5> hosts{1, 3, 5, 6, 7};
  static constexpr std::array<PKey, 3> keys{PKey{0xa}, PKey{0xb}, PKey{0xc}};

  explicit Cloud(std::uint64_t seed) : world("ft2:4", seed, sim::TimeModel::assumed()) {
    for (const unsigned member : {0, 1, 2}) start(member);
    run_for(2s);
  }
  Cloud(const Cloud&) = delete;
  Cloud& operator=(const Cloud&) = delete;
  /// The daemons use the folders, and the clients this object, until they have ended.
  ~Cloud() {
    for (TestDaemon* each : sms) each->stop();
  }

  std::string options_of(unsigned member) const {
    return fmt::format("sm_priority {}\nm_key {}\nm_key_protection_level 1", 9 - member, m_key);
  }

  void start(unsigned member) {
    sms[member] = &world.start({.options = options_of(member),
                                .partitions = "Default=0x7fff,ipoib:ALL=limited,SELF=full;",
                                .cache_dir = caches_[member].path(),
                                .seat = world.fabric().seat(2 * member),
                                .member = fmt::format("sm{}", member)});
    find_actor(member);
  }

  void find_actor(unsigned member) { actors_[member] = sms[member]->children().stages.tenants(); }

  /// The last running member that takes itself for the master.
  unsigned master() const {
    for (const unsigned member : {2, 1}) {
      const auto roles = sms[member]->all<RoleChanged>();
      if (!sms[member]->exit_status && !roles.empty() && roles.back().state == SmState::master)
        return member;
    }
    return 0;
  }

  /// Sends a change, unless one of that host and key is under way.
  void change(unsigned member, NodeIndex host, PKey key, bool joins) {
    Cell& cell = cells_[{host, key}];
    if (std::exchange(cell.is_busy, true)) return;
    (joins ? cell.may_be_in : cell.may_be_out) = true;
    cell.may_hold |= joins;
    const TenantEdit edit{.action = joins ? TenantEdit::Action::add : TenantEdit::Action::remove,
                          .pkey = key,
                          .members = {{world.fabric().port(world.fabric().seat(host)).guid}},
                          .follows_members = true};
    const auto on_answer = [this, &cell, joins, host, key](const TenantsEdited& result) {
      cell.is_busy = false;
      last_refusal = result.change.refusal;
      if (!result.change.refusal.empty() || !result.faults.empty()) return;
      ++acknowledged;
      cell = {joins, !joins, joins || !result.owed.empty()};
      if (result.owed.empty() && holders(host, key) != (joins ? 2 : 0))
        fault("was answered before it was in force", host, key);
    };
    world.system().spawn(
        [&cell, on_answer, edit](caf::event_based_actor* self, const TenantsActor& to) {
          self->request(to, 20s, EditTenants{edit, "test"})
              .then(on_answer, [&cell](const caf::error&) { cell.is_busy = false; });
        },
        actors_[member]);
  }

  /// All the while, no port may hold a key that it was never granted, or has been said to have
  /// lost.
  void run_for(Duration time) {
    world.run_until(
        [this] {
          if (const auto sets = world.counters().smps[SmpAttribute::pkey_table].sets;
              std::exchange(pkey_sets_, sets) != sets)
            check(false);
          return false;
        },
        time);
  }

  /// With `at_rest`, every acknowledged change must be in force too.
  void check(bool at_rest) {
    for (NodeIndex host = 0; host < 8; ++host) {
      for (const PKey key : keys) {
        const Cell& cell = cells_[{host, key}];
        const int count = holders(host, key);
        if (count > 0 && !(at_rest ? cell.may_be_in : cell.may_hold))
          fault("is held wrongly", host, key);
        if (at_rest && count < 2 && (count == 1 || !cell.may_be_out)) fault("is lost", host, key);
      }
    }
  }

  int holders(NodeIndex host, PKey key) {
    const sim::Fabric& fabric = world.fabric();
    const PortIndex port = fabric.seat(host);
    return std::ranges::count(fabric.pkeys(port), key, base_of) +
           std::ranges::count(fabric.pkeys(fabric.port(port).peer), key, base_of);
  }

  World world;
  std::array<TestDaemon*, 3> sms{};
  std::uint64_t m_key = 0x100;
  std::string faults;
  std::string last_refusal;
  std::size_t acknowledged = 0;

 private:
  /// What the clients know of one host in one partition.
  struct Cell {
    bool may_be_in = false;
    bool may_be_out = true;
    bool may_hold = false;
    bool is_busy = false;
  };

  void fault(std::string_view what, NodeIndex host, PKey key) {
    if (faults.empty()) faults = fmt::format("{} of host {} {}", key, host, what);
  }

  std::array<TemporaryFolder, 3> caches_;
  std::array<TenantsActor, 3> actors_;
  std::map<std::pair<NodeIndex, PKey>, Cell> cells_;
  std::uint64_t pkey_sets_ = 0;
};

TEST(TenantCluster, AStandbyThatCannotBeReachedStopsChangesUntilItIsBackOrGone) {
  Cloud cloud(1);
  cloud.world.members().cut("sm1");
  cloud.run_for(1s);
  cloud.change(0, 1, PKey{0xa}, true);
  cloud.run_for(4s);
  EXPECT_THAT(cloud.last_refusal, ::testing::HasSubstr("the standby on \"host-2\""));
  EXPECT_EQ(cloud.holders(1, PKey{0xa}), 0);
  cloud.sms[1]->stop();
  cloud.change(0, 1, PKey{0xa}, true);
  cloud.run_for(4s);
  EXPECT_EQ(cloud.acknowledged, 1) << cloud.last_refusal;
}

TEST(TenantCluster, AMemberThatWasAwayLearnsOfAllChangesWhenTheWholeClusterStartsAgain) {
  Cloud cloud(1);
  cloud.change(0, 1, PKey{0xa}, true);
  cloud.run_for(1s);
  cloud.sms[0]->stop();
  cloud.run_for(3s);
  cloud.change(1, 1, PKey{0xa}, false);
  cloud.change(1, 3, PKey{0xb}, true);
  cloud.run_for(1s);
  ASSERT_EQ(cloud.acknowledged, 3) << cloud.last_refusal;
  for (const unsigned member : {2, 1}) cloud.sms[member]->stop();
  for (const unsigned member : {0, 2}) cloud.start(member);
  cloud.run_for(3s);
  cloud.check(true);
  EXPECT_EQ(cloud.master(), 0);
  EXPECT_EQ(cloud.faults, "");
}

TEST(TenantCluster, AChangeThatAnotherMasterOverrulesIsNotAcknowledged) {
  Cloud cloud(1);
  const TenantsActor store = cloud.sms[0]->children().stages.tenants();
  cloud.sms[0]->disk->set(TestDisk::State::hung);
  cloud.change(0, 1, PKey{0xa}, true);
  cloud.run_for(1s);
  const std::string later =
      "change 1\nweft-tenants 1\ndeleted 0xa stamp=4000000000000000000\nend\n";
  caf::anon_send(store, Note{Note::Kind::linked, 999});
  caf::anon_send(store, Note{Note::Kind::text, 999, Guid{}, later});
  cloud.run_for(100ms);
  cloud.sms[0]->disk->set(TestDisk::State::sound);
  cloud.run_for(4s);
  EXPECT_THAT(cloud.last_refusal, ::testing::HasSubstr("another master"));
  EXPECT_EQ(cloud.holders(1, PKey{0xa}), 0);
}

/// Strikes one member, or all, while changes are under way. The result makes it good.
std::function<void()> strike_cloud(Cloud& cloud, std::mt19937_64& random, std::string& story) {
  const unsigned member = random() % 3 == 0 ? random() % 3 : cloud.master();
  TestDaemon& victim = *cloud.sms[member];
  const auto kind = random() % 8;
  story += fmt::format("fault {} at member {}\n", kind, member);
  switch (kind) {
    case 0: victim.stop(); return [&cloud, member] { cloud.start(member); };
    case 1: victim.stop(true); return [&cloud, member] { cloud.start(member); };
    case 2: victim.pause(); return [&victim] { victim.resume(); };
    case 3:
      cloud.world.members().cut(victim.setup.member, random() % 2 == 0);
      return [&cloud] { cloud.world.members().mend(); };
    case 4:
      victim.disk->set(random() % 2 == 0 ? TestDisk::State::hung : TestDisk::State::full);
      return [&cloud, &victim, member] {
        victim.stop();
        cloud.start(member);
      };
    case 5:
      victim.crash(std::array{"tenants", "addressing", "sweep", "sa"}[random() % 4]);
      return [&cloud, member] { cloud.find_actor(member); };
    case 6:
      ++cloud.m_key;
      for (const unsigned each : {0, 1, 2}) {
        cloud.sms[each]->setup.options = cloud.options_of(each);
        cloud.sms[each]->reload();
      }
      return [] {};
    default:
      for (TestDaemon* each : cloud.sms) each->stop();
      return [&cloud] {
        for (const unsigned each : {0, 1, 2}) cloud.start(each);
      };
  }
}

/// WEFT_SEEDS says how many schedules to play, and WEFT_FIRST_SEED where to begin.
TEST(TenantSchedules, NoAcknowledgedChangeIsLostAndNoPortHoldsAKeyThatItWasNotGranted) {
  const std::uint64_t first = number_from("WEFT_FIRST_SEED", 1);
  const std::uint64_t count = number_from("WEFT_SEEDS", 4);
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    std::mt19937_64 random(seed);
    Cloud cloud(seed);
    std::string story;
    const auto send_some = [&] {
      for (unsigned left = 1 + random() % 8; left > 0; --left) {
        const unsigned member = random() % 4 == 0 ? random() % 3 : cloud.master();
        const NodeIndex host = Cloud::hosts[random() % Cloud::hosts.size()];
        const PKey key = Cloud::keys[random() % Cloud::keys.size()];
        cloud.change(member, host, key, random() % 3 != 0);
        cloud.run_for(Duration(random() % 100'000));
      }
    };
    for (unsigned round = 0; round < 4 && cloud.faults.empty(); ++round) {
      send_some();
      const auto make_good = strike_cloud(cloud, random, story);
      for (const Duration longest : {Duration(5ms), Duration(2s), Duration(3s)}) {
        cloud.run_for(Duration(random() % longest.count()));
        send_some();
      }
      make_good();
      send_some();
      cloud.run_for(8s);
      cloud.check(true);
    }
    const std::size_t before = cloud.acknowledged;
    cloud.change(cloud.master(), 0, PKey{0xa}, false);
    cloud.run_for(1s);
    if (cloud.acknowledged == before)
      cloud.faults += "the last change fails: " + cloud.last_refusal;
    for (const TestDaemon* each : cloud.sms) story += count == 1 ? each->log() + '\n' : "";
    EXPECT_EQ(cloud.faults + cloud.world.faults(), "") << "seed " << seed << '\n' << story;
  }
}

}  // namespace
}  // namespace weft::testing
