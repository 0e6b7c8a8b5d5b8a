#include "actors/storage.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <future>

#include "messages/events/daemon.hpp"
#include "messages/events/sweep.hpp"
#include "sim/checker.hpp"
#include "sim/fault_schedule.hpp"
#include "tests/actors/host.hpp"
#include "tests/actors/operator.hpp"

namespace weft::testing {
namespace {

using DiskState = TestDisk::State;

constexpr std::array bad_disks{DiskState::full, DiskState::broken, DiskState::hung};

bool has_logged(const TestDaemon& daemon, std::string_view words) {
  return daemon.log().find(words) != std::string::npos;
}

std::size_t services_known_to(Host& host) {
  return host.ask(whole_table(SaAttribute::service)).value().count();
}

TEST(Storage, ADrainThatIsNotStoredSaysSoAndIsStoredOnceTheDiskIsBack) {
  for (const DiskState fault : bad_disks) {
    const TemporaryFolder cache;
    World world("ft2:6");
    TestDaemon& first = world.bring_up({.cache_dir = cache.path()});
    const Operator at(world, first);
    EXPECT_EQ(at.ask("drain", {{"target", "spine-0"}})["unstored"], Json::array());
    first.disk->set(fault);
    const Json answer = at.ask("drain", {{"target", "spine-1"}});
    EXPECT_EQ(answer["up"], true);
    EXPECT_THAT(answer["unstored"].dump(), ::testing::HasSubstr("weft-drains"));
    world.run_for(60s);
    EXPECT_EQ(at.ask("status")["unstored"].size(), 1U);
    EXPECT_EQ(first.count<FileNotWritten>(), 1U) << first.log();

    first.crash("links");
    world.run_for(1s);
    first.disk->set(DiskState::sound);
    world.run_for(20s);
    EXPECT_EQ(at.ask("status")["unstored"], Json::array());
    EXPECT_EQ(at.ask("status")["drains"].size(), 2U);
    EXPECT_EQ(first.count<FileWritten>(), 1U);
    first.disk->set(DiskState::broken);
    first.stop();
    const Operator again(world, world.bring_up({.cache_dir = cache.path()}));
    EXPECT_EQ(again.ask("status")["drains"].size(), 2U);
  }
}

TEST(Storage, ABadDiskHoldsUpNoSweepNoSaAndNoStop) {
  for (const DiskState fault : bad_disks) {
    const TemporaryFolder cache;
    World world("ft2:4");
    TestDaemon& daemon = world.bring_up({.options = "m_key 0x1234\nlog_flags 0x43",
                                         .cache_dir = cache.path(),
                                         .edit =
                                             [&](Configuration& configuration) {
                                               configuration.options.files.dump_files_dir =
                                                   cache.path();
                                             },
                                         .disk = fault});
    world.apply("kill spine-1");
    world.run_for(1s);
    EXPECT_EQ(world.faults(), "");
    Host host(world, 3);
    EXPECT_TRUE(host.gets(plain_join(broadcast_mgid, host.gid())));
    daemon.stop();
    EXPECT_EQ(daemon.exit_status, 0);
    EXPECT_TRUE(has_logged(daemon, "guid2lid: Weft stops without")) << daemon.log();
  }
}

TEST(Storage, AStateThatALaterRunCouldNotReplaceIsNotComplete) {
  for (const DiskState fault : bad_disks) {
    const TemporaryFolder cache;
    World world("ft2:4");
    world.bring_up({.cache_dir = cache.path()}).stop();
    TestDaemon& second = world.bring_up({.cache_dir = cache.path(), .disk = fault});
    Host host(world, 3);
    ASSERT_TRUE(host.gets(service_request(1, host.gid())));
    second.stop();
    const unsigned told = host.port().reregistrations;
    world.bring_up({.cache_dir = cache.path()}).stop();
    EXPECT_EQ(host.port().reregistrations, told + 1);
    world.bring_up({.cache_dir = cache.path()});
    EXPECT_EQ(host.port().reregistrations, told + 1);
  }
}

TEST(Storage, AllWhoReadAFileAtOnceGetItAndItIsNotSetAside) {
  const TemporaryFolder cache;
  World world("ft2:4");
  const auto storage =
      std::make_shared<Storage>(Storage::Terms{cache.path(), Guid{1}, world.memory_folder()},
                                system_disk(), world.start().hub);
  const std::string text(100'000, '\n');
  for (int round = 0; round < 20; ++round) {
    const std::string name = fmt::format("file{}", round);
    cache.write(name, text);
    std::array<std::future<std::string>, 4> readers;
    for (auto& reader : readers) {
      reader = std::async(std::launch::async, [&] {
        Diagnostics faults;
        const Storage::Found found = storage->read(name, text.size(), faults);
        return faults.to_string() + (found.text && found.text->text() == text ? "" : "no text");
      });
    }
    for (auto& reader : readers) EXPECT_EQ(reader.get(), "");
    storage->write(name, "later", Readers::everyone);
  }
  storage->close();
  for (const auto& entry : std::filesystem::directory_iterator(cache.path()))
    EXPECT_NE(entry.path().extension(), ".rejected");
}

TEST(Storage, TwoRailsThatShareAFolderEachFindTheirOwnState) {
  const TemporaryFolder cache;
  World a("ft2:4");
  World b("ft2:6");
  const DaemonSetup of_a{.cache_dir = cache.path()};
  const DaemonSetup of_b{.cache_dir = cache.path(), .seat = b.fabric().seat(9)};
  TestDaemon& first_a = a.bring_up(of_a);
  TestDaemon& first_b = b.bring_up(of_b);
  Host on_a(a, 3);
  Host on_b(b, 3);
  ASSERT_TRUE(on_a.gets(service_request(1, on_a.gid())));
  ASSERT_TRUE(on_b.gets(service_request(2, on_b.gid())) &&
              on_b.gets(service_request(3, on_b.gid())));
  Operator(b, first_b).ask("drain", {{"target", "spine-1"}});
  first_a.stop();
  first_b.stop();
  // One line and one blank line for each port that has a LID.
  EXPECT_EQ(std::filesystem::file_size(cache.path("guid2lid")), 14U * 34);
  EXPECT_TRUE(has_logged(first_b, "this folder holds the state of port"));

  EXPECT_EQ(Operator(b, b.bring_up(of_b)).ask("status")["drains"].size(), 1U);
  EXPECT_EQ(Operator(a, a.bring_up(of_a)).ask("status")["drains"].size(), 0U);
  EXPECT_EQ(services_known_to(on_a), 1U);
  EXPECT_EQ(services_known_to(on_b), 2U);
}

TEST(Storage, AnEmptyOrCutFileGetsAWarning) {
  for (const char* name : {"guid2lid", "guid2mkey", "neighbors", "weft-drains", "weft-links",
                           "weft-routing", "weft-partitions", "weft-sa.state"}) {
    for (const bool is_empty : {true, false}) {
      const TemporaryFolder cache;
      World world("ft2:6");
      const DaemonSetup setup{
          .options = "m_key 0x1234", .partitions = "a=0x10:ALL_CAS;", .cache_dir = cache.path()};
      TestDaemon& first = world.bring_up(setup);
      world.apply("kill host-5");
      Operator(world, first).ask("drain", {{"target", "spine-1"}});
      first.stop();
      const std::string path = cache.path(name);
      std::filesystem::resize_file(path, is_empty ? 0 : std::filesystem::file_size(path) - 3);
      const TestDaemon& second = world.bring_up(setup);
      EXPECT_TRUE(std::ranges::any_of(
          second.all<FileDiagnostic>(),
          [name](const auto& each) { return each.diagnostic.where.file.ends_with(name); }))
          << name << '\n'
          << second.log();
      EXPECT_EQ(world.faults(), "");
    }
  }
}

TEST(Storage, AFileThatCouldNotBeReadIsKeptWhenItIsReplaced) {
  const TemporaryFolder cache;
  World world("ft2:4");
  cache.write("guid2lid", "0x0000000000000abc 0x0070 0x0070\n");
  world.bring_up({.cache_dir = cache.path(), .disk = DiskState::broken})
      .disk->set(DiskState::sound);
  world.run_for(20s);
  EXPECT_EQ(std::filesystem::file_size(cache.path("guid2lid.rejected")), 33U);
  EXPECT_GT(std::filesystem::file_size(cache.path("guid2lid")), 33U);
}

TEST(MissingPartitionFile, StopsTheDaemonIfTheFabricOrTheCacheShowsPartitions) {
  for (const char* partitions : {"a=0x10:ALL_CAS;", "Default=0x7fff:ALL=limited,SELF=full;"}) {
    for (const bool is_fabric_new : {false, true}) {
      const TemporaryFolder cache;
      World old_world("ft2:4");
      World new_world("ft2:4");
      old_world.bring_up({.partitions = partitions, .cache_dir = cache.path()}).stop();
      World& world = is_fabric_new ? new_world : old_world;
      const auto before = settings_of(world.fabric());
      const TestDaemon& daemon =
          world.bring_up({.options = "partition_config_file " + cache.path("absent"),
                          .cache_dir = is_fabric_new ? cache.path() : ""});
      EXPECT_EQ(daemon.exit_status, 1);
      EXPECT_TRUE(has_logged(daemon, is_fabric_new ? "the last run" : "holds the P_Key"));
      EXPECT_EQ(settings_of(world.fabric()), before);
    }
  }
}

TEST(MissingPartitionFile, IsHarmlessWhereAllPortsCouldTalk) {
  const TemporaryFolder cache;
  World world("ft2:4");
  world.bring_up({.partitions = "Default=0x7fff,ipoib:ALL=full;", .cache_dir = cache.path()})
      .stop();
  for (const std::string& path : {cache.path("absent"), cache.write("empty", "# none yet\n")}) {
    TestDaemon& daemon =
        world.bring_up({.options = "partition_config_file " + path, .cache_dir = cache.path()});
    EXPECT_EQ(daemon.count<SubnetUp>(), 1U) << daemon.log();
    daemon.stop();
  }
}

/// Plays link faults, with a disk that changes its state and a daemon that restarts among them.
std::string play_storage_seed(std::uint64_t seed) {
  const TemporaryFolder cache;
  World world("ft2:4", seed);
  std::mt19937_64 random(seed);
  const auto any_disk = [&random] { return static_cast<DiskState>(random() % 4); };
  TestDaemon* daemon = &world.bring_up({.cache_dir = cache.path()});
  Host host(world, 1);
  std::size_t confirmed = 0;
  unsigned told = host.port().reregistrations;
  for (unsigned step = 0; step < 12; ++step) {
    switch (random() % 5) {
      case 0: daemon->disk->set(any_disk()); break;
      case 1:
        // One more within a minute would rightly stop the daemon.
        if (daemon->count<ActorRestarted>() < 5)
          daemon->crash(std::array{"sa", "links", "addressing"}[random() % 3]);
        break;
      case 2: world.apply(random() % 2 == 0 ? "kill spine-1" : "heal"); break;
      case 3: confirmed += host.gets(service_request(step + 1, host.gid())) ? 1 : 0; break;
      default:
        daemon->stop();
        daemon = &world.start({.cache_dir = cache.path(), .disk = any_disk()});
    }
    world.run_for(1s + Duration(random() % 20'000'000'000));
    // A host that is told to register again answers for what it had.
    if (std::exchange(told, host.port().reregistrations) != host.port().reregistrations)
      confirmed = 0;
    if (daemon->exit_status) return "the daemon has stopped\n" + daemon->log();
    if (services_known_to(host) < confirmed) return "a service is lost\n" + daemon->log();
  }
  daemon->disk->set(DiskState::sound);
  world.apply("heal");
  sim::play(*world.simulator(), sim::random_schedule(world.fabric(), seed));
  for (int round = 0; round < 200 && (round < 8 || !world.faults().empty()); ++round) {
    world.run_for(5s);
    daemon->disk->set(round < 3 ? any_disk() : DiskState::sound);
  }
  if (!Operator(world, *daemon).ask("status")["unstored"].empty()) return "a file stays unwritten";
  return world.faults();
}

TEST(FaultSchedules, NoConfirmedRegistrationIsLostInSilenceWhateverTheDiskDoes) {
  play_seeds(24, play_storage_seed);
}

}  // namespace
}  // namespace weft::testing
