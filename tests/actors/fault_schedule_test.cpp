#include "sim/fault_schedule.hpp"

#include <gtest/gtest.h>
#include <malloc.h>

#include <random>

#include "messages/events/daemon.hpp"
#include "tests/actors/host.hpp"

namespace weft::testing {
namespace {

/// Each seed picks one of these.
constexpr std::array<std::pair<const char*, const char*>, 6> scenarios{{
    {"ft2:4", ""},
    {"ft3:4,hosts=1", "routing_engine ftree"},
    {"ring:4,hosts=1", "lmc 1"},
    {"random:6,degree=3,hosts=1", "m_key 0x1234\nm_key_protection_level 2"},
    {"torus:3x3,hosts=1", "routing_engine updn\nmax_op_vls 3"},
    {"ft2:4", "routing_engine minhop\nsweep_interval 2"},
}};

constexpr std::array restartable{"discovery", "addressing", "links", "routing",
                                 "qos",       "multicast",  "sa",    "sweep"};

DaemonSetup setup_for(std::uint64_t seed) {
  return {.options = fmt::format("qos TRUE\nqos_vlarb_low 0:8,1:32\nqos_sl2vl 0,1,1,0\n{}",
                                 scenarios[seed % scenarios.size()].second),
          .partitions = "Default=0x7fff,ipoib:ALL=limited,SELF=full;A=0x10:ALL_CAS=full;"};
}

const std::vector<std::string>& cold_start_settings(std::uint64_t seed) {
  static std::array<std::vector<std::string>, scenarios.size()> known;
  auto& settings = known[seed % scenarios.size()];
  if (settings.empty()) {
    World world(scenarios[seed % scenarios.size()].first);
    world.bring_up(setup_for(seed));
    settings = settings_of(world.fabric());
  }
  return settings;
}

struct Played {
  std::string faults;
  std::string story;
};

/// Faults begin during the cold start or after it, and an actor crashes among them.
Played play_seed(std::uint64_t seed) {
  const auto& wanted = cold_start_settings(seed);
  World world(scenarios[seed % scenarios.size()].first, seed,
              seed % 5 == 0 ? sim::TimeModel{} : sim::TimeModel::assumed());
  std::mt19937_64 random(seed);
  sim::LinuxHosts hosts(*world.simulator());
  TestDaemon& daemon = world.start(setup_for(seed));
  world.run_for(random() % 2 == 0 ? Duration(1s) : Duration(random() % 20'000'000));
  const auto schedule = sim::random_schedule(world.fabric(), seed);
  sim::play(*world.simulator(), schedule);
  const Duration crash_time =
      schedule[random() % schedule.size()].at + Duration(random() % 3'000'000);
  world.run_for(crash_time);
  daemon.crash(restartable[random() % restartable.size()]);
  world.run_for(schedule.back().at - crash_time + 1s);

  const auto faults = [&]() -> std::string {
    if (std::string found = world.faults(); !found.empty()) return found;
    // An MFT block that a late Set has put back is mended when the audit comes to its switch.
    if (const auto found = hosts.faults(); !found.empty()) return found.front();
    const auto held = settings_of(world.fabric());
    const auto [ours, theirs] = std::ranges::mismatch(held, wanted);
    if (ours == held.end() && theirs == wanted.end()) return {};
    return fmt::format("{}\nis not as after a cold start", ours == held.end() ? *theirs : *ours);
  };
  // The longest wait is that of a link which has earned its quarantine.
  for (int round = 0; round < 200 && !faults().empty(); ++round) world.run_for(5s);
  world.run_for(2s);
  Played played{faults(), {}};
  played.faults += faults_of(world, hosts);
  played.story = to_string(world.fabric(), schedule) + daemon.log();
  if (daemon.exit_status || daemon.count<ActorRestarted>() != 1) played.faults += "an actor failed";
  return played;
}

/// WEFT_SEEDS says how many schedules to play, and WEFT_FIRST_SEED where to begin.
TEST(FaultSchedules, EveryRunEndsSoundAndAsAfterAColdStart) {
  const std::uint64_t first = number_from("WEFT_FIRST_SEED", 1);
  const std::uint64_t count = number_from("WEFT_SEEDS", 48);
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const Played played = play_seed(seed);
    EXPECT_EQ(played.faults, "") << "seed " << seed << '\n' << (count == 1 ? played.story : "");
  }
}

TEST(FaultSchedules, ASeedReplaysExactly) {
  for (const std::uint64_t seed : {3, 4}) EXPECT_EQ(play_seed(seed).story, play_seed(seed).story);
  EXPECT_NE(play_seed(3).story, play_seed(9).story);
}

/// WEFT_LINK_EVENTS says how often a cable is pulled or put back.
void expect_flat_memory(const std::string& shape) {
  SCOPED_TRACE(shape);
  World world(shape);
  TestDaemon& daemon = world.bring_up(setup_for(0));
  std::vector<PortIndex> cables;
  for (const PortIndex port : world.fabric().port_indices()) {
    if (world.fabric().link_peer(port) < port &&
        world.fabric().link_peer(port) != world.fabric().seat())
      cables.push_back(port);
  }
  // What is in use swings with the state of the fabric. A leak raises the least of a round.
  const auto heap_after = [&](std::uint64_t events) {
    std::size_t least = SIZE_MAX;
    for (std::uint64_t event = 0; event < events; ++event) {
      world.simulator()->apply(
          {.kind = event % 2 == 0 ? sim::FaultKind::pull : sim::FaultKind::plug,
           .ports = {cables[event / 2 % cables.size()]}});
      world.run_for(3s);
      daemon.events.clear();
      if (event + 2 * cables.size() >= events) least = std::min(least, mallinfo2().uordblks);
    }
    return least;
  };
  const std::size_t warm = heap_after(16 * cables.size());
  EXPECT_LE(heap_after(number_from("WEFT_LINK_EVENTS", 400)), warm + 32'000);
  EXPECT_EQ(world.faults(), "");
}

TEST(FaultSchedules, MemoryIsFlatOverManyLinkEvents) {
  expect_flat_memory("ft2:4");
  expect_flat_memory("random:12,degree=4,hosts=1");
}

}  // namespace
}  // namespace weft::testing
