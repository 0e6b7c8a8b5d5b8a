#include <gtest/gtest.h>

#include "tests/actors/world.hpp"

namespace weft::testing {
namespace {

std::uint64_t sets_sent(World& world) {
  std::uint64_t sets = 0;
  for (const auto& [attribute, count] : world.counters().smps) sets += count.sets;
  return sets;
}

std::vector<PortIndex> cables_of(const sim::Fabric& fabric) {
  std::vector<PortIndex> cables;
  for (const PortIndex port : fabric.port_indices()) {
    const PortIndex peer = fabric.link_peer(port);
    if (peer < port && peer != fabric.seat() && port != fabric.seat()) cables.push_back(port);
  }
  return cables;
}

/// A reload reads every port and table, and takes no stage's word for any node.
TEST(Changes, AFullSweepFindsNothingThatTheSweepsForChangesHaveLeft) {
  const std::array<std::pair<const char*, const char*>, 4> setups{
      {{"ft3:4", ""},
       {"ft2:6", "qos TRUE\nlmc 1\nqos_high_limit 3"},
       {"torus:5x3,hosts=2", "qos TRUE\nsm_sl 8"},
       {"random:10,degree=4,hosts=2", "qos TRUE\nrouting_engine lash"}}};
  for (std::uint64_t seed = 0; seed < number_from("WEFT_SEEDS", 8); ++seed) {
    const auto [shape, options] = setups[seed % setups.size()];
    World world(shape, seed);
    TestDaemon& daemon = world.bring_up(
        {.options = options,
         .partitions = "Default=0x7fff,ipoib:ALL=limited,SELF=full;A=0x10:ALL_CAS=full;"});
    std::mt19937_64 random(seed);
    std::vector<PortIndex> cables = cables_of(world.fabric());
    std::shuffle(cables.begin(), cables.end(), random);
    std::set<PortIndex> pulled;
    for (unsigned event = 0; event < 6; ++event) {
      const PortIndex cable = cables[random() % 3];
      const bool returns = !pulled.insert(cable).second;
      if (returns) pulled.erase(cable);
      world.simulator()->apply(
          {.kind = returns ? sim::FaultKind::plug : sim::FaultKind::pull, .ports = {cable}});
      world.run_for(3s);
      world.counters() = {};
      daemon.reload();
      world.run_for(1s);
      ASSERT_EQ(sets_sent(world), 0U) << "seed " << seed << '\n' << daemon.log();
    }
  }
}

TEST(Changes, AHostThatLeavesAndReturnsCostsOnlyItsOwnLeaf) {
  const std::array<std::pair<const char*, const char*>, 3> setups{
      {{"ft3:6", "lmc 1"},
       {"torus:5x5,hosts=2", "qos TRUE"},
       {"random:16,degree=4,hosts=2", "qos TRUE\nrouting_engine dfsssp"}}};
  for (const auto& [shape, options] : setups) {
    World world(shape);
    const TestDaemon& daemon = world.bring_up({.options = options});
    const auto before = addresses_and_routes_of(world.fabric());
    world.counters() = {};
    for (const char* fault : {"kill host-7", "revive host-7"}) {
      world.apply(fault);
      world.run_for(3s);
    }
    EXPECT_EQ(world.counters().smps[SmpAttribute::linear_forwarding].sets, 2U) << daemon.log();
    EXPECT_EQ(addresses_and_routes_of(world.fabric()), before) << shape;
  }
}

TEST(Changes, TheRoutesToAnAbsentHostAreRepairedAndOutliveARestart) {
  const TemporaryFolder folder;
  const DaemonSetup setup{.cache_dir = folder.path()};
  World world("ft3:6");
  TestDaemon& first = world.bring_up(setup);
  const sim::Fabric& fabric = world.fabric();
  const PortIndex uplink =
      fabric.device_of(fabric.link_peer(fabric.seat(fabric.node_named("host-7")))).ports().back();
  world.apply("kill host-7");
  world.run_for(2s);
  for (const PortIndex cable : {uplink, uplink - 1})
    world.simulator()->apply({.kind = sim::FaultKind::pull, .ports = {cable}});
  world.run_for(3s);
  first.stop();

  world.counters() = {};
  const TestDaemon& second = world.bring_up(setup);
  EXPECT_EQ(world.counters().smps[SmpAttribute::linear_forwarding].sets, 0U) << second.log();
  world.apply("revive host-7");
  world.run_for(3s);
  EXPECT_EQ(world.counters().smps[SmpAttribute::linear_forwarding].sets, 1U) << second.log();
  EXPECT_EQ(world.faults(), "");
}

}  // namespace
}  // namespace weft::testing
