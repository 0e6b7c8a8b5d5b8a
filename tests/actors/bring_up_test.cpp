#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/stages/routing/engines.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/sweep.hpp"
#include "tests/actors/world.hpp"
#include "tests/support/shapes.hpp"

namespace weft::testing {
namespace {

using ::testing::HasSubstr;

/// Every node gets the same hardware.
sim::Fabric built_of(const std::string& shape, const sim::Hardware& hardware) {
  const Blueprint blueprint = blueprint_of(shape);
  return sim::Fabric(blueprint, std::vector(blueprint.nodes.size(), hardware));
}

PortIndex first_trunk(const sim::Fabric& fabric) {
  return *std::ranges::find_if(fabric.port_indices(), [&](PortIndex port) {
    const PortIndex peer = fabric.link_peer(port);
    return peer != no_port && fabric.device_of(port).is_switch() &&
           fabric.device_of(peer).is_switch();
  });
}

TEST(BringUp, EveryShapeComesUpFromAHostAndFromASwitch) {
  for (const char* shape : {"ft2:4", "ft3:4", "ring:5", "torus:3x3", "dragonfly:2", "random:9"}) {
    for (const bool on_switch : {false, true}) {
      World world(shape);
      const PortIndex seat = world.fabric().end_port_of(first_trunk(world.fabric()));
      const TestDaemon& daemon = world.bring_up({.seat = on_switch ? seat : no_port});
      EXPECT_EQ(world.faults(), "") << shape << '\n' << daemon.log();
      EXPECT_EQ(daemon.count<SubnetUp>(), 1U) << shape << '\n' << daemon.log();
      EXPECT_EQ(world.counters().total().refused, 0U) << shape;
    }
  }
}

TEST(BringUp, TwoAdaptersBackToBack) {
  Blueprint pair = blueprint_of("ring:3,hosts=1");
  pair.nodes.resize(2);
  pair.connect(0, 1, 1, 1);
  World world{sim::Fabric(pair)};
  const TestDaemon& daemon = world.bring_up();
  EXPECT_EQ(world.faults(), "") << daemon.log();
  EXPECT_EQ(daemon.count<SubnetUp>(), 1U);
}

TEST(BringUp, AnUnchangedFabricGetsNoSet) {
  World world("ft2:4");
  TestDaemon& daemon = world.bring_up({.options = "qos TRUE\nlmc 2\nm_key 0x77"});
  world.counters() = {};
  world.run_for(120s);
  EXPECT_TRUE(daemon.reload().accepted);
  world.run_for(5s);
  EXPECT_GT(world.counters().total().gets, 0U);
  EXPECT_EQ(world.counters().total().sets, 0U) << daemon.log();
}

TEST(BringUp, StallCountsAndLifetimesDependOnTheFarEnd) {
  World world("ft2:4");
  TestDaemon& daemon = world.bring_up({.options = "vl_stall_count 3\nleaf_vl_stall_count 5\n"
                                                  "head_of_queue_lifetime 9\n"
                                                  "leaf_head_of_queue_lifetime 11"});
  const sim::Fabric& fabric = world.fabric();
  const auto queues = [&](PortIndex port) {
    return std::pair(+fabric.port(port).info.vl_stall_count, +fabric.port(port).info.hoq_life);
  };
  const PortIndex leaf = fabric.link_peer(fabric.seat(1));
  EXPECT_EQ(queues(first_trunk(fabric)), std::pair(3, 9));
  EXPECT_EQ(queues(leaf), std::pair(5, 11));

  daemon.setup.options += "\nleaf_vl_stall_count 2";
  daemon.reload();
  world.run_for(1s);
  EXPECT_EQ(queues(leaf), std::pair(2, 11));
}

TEST(BringUp, AReloadAtAnyMomentOfTheFirstSweepTakesEffect) {
  for (Duration delay = 0us; delay < 1s; delay = 2 * delay + 50us) {
    World world("ft2:4", 1, sim::TimeModel::assumed());
    TestDaemon& daemon = world.start({.options = "leaf_vl_stall_count 5"});
    world.run_for(delay);
    daemon.setup.options = "leaf_vl_stall_count 2";
    ASSERT_TRUE(daemon.reload().accepted);
    world.run_for(2s);
    const sim::Fabric& fabric = world.fabric();
    EXPECT_EQ(+fabric.port(fabric.link_peer(fabric.seat(1))).info.vl_stall_count, 2)
        << daemon.log();
  }
}

TEST(BringUp, VlsAreFoldedOnTheFirstSweep) {
  World world("ft2:4");
  const TestDaemon& daemon = world.bring_up({.options = "qos TRUE\nmax_op_vls 3"});
  ASSERT_EQ(daemon.count<SweepStarted>(), 1U) << daemon.log();
  const sim::Fabric& fabric = world.fabric();
  for (const PortIndex port : {first_trunk(fabric), fabric.seat(1)}) {
    EXPECT_EQ(data_vls_of(fabric.port(port).info.operational_vls), 4U);
    for (std::uint8_t sl = 0; sl < 8; ++sl) EXPECT_EQ(raw(fabric.sl2vl(port)[Sl{sl}]), sl % 4);
  }
}

TEST(BringUp, APortWithOneVlGetsNoArbitration) {
  World world(built_of("ft2:4", {.data_vls = 1}));
  world.bring_up({.options = "qos TRUE\nqos_high_limit 6"});
  EXPECT_EQ(world.faults(), "");
  EXPECT_EQ(world.counters().smps[SmpAttribute::vl_arbitration].sets, 0U);
  EXPECT_EQ(world.fabric().port(first_trunk(world.fabric())).info.vl_high_limit, 0);
}

TEST(BringUp, AReturningPortHasItsTablesBeforeItIsActive) {
  for (const bool wildcard : {false, true}) {
    World world(built_of("ft2:4", {.wildcard_sl2vl = wildcard}));
    world.bring_up({.options = "qos TRUE\nuse_optimized_slvl TRUE\nqos_vlarb_low 0:9,3:77\n"
                               "qos_sl2vl 3,2,1,0,3,2,1,0,3,2,1,0,3,2,1,0",
                    .partitions = "Default=0x7fff:ALL=limited,SELF=full;A=0x10:ALL=full;"});
    sim::Fabric& fabric = world.fabric();
    const auto before = settings_of(fabric);
    for (const PortIndex port : {first_trunk(fabric), fabric.seat(2)}) {
      world.simulator()->apply({.kind = sim::FaultKind::pull, .ports = {port}});
      world.run_for(1s);
      unsigned activations = 0;
      world.simulator()->network().watch([&](PortIndex, const SmpPacket& smp) {
        if (smp.header.method == Method::set &&
            smp.header.attribute == raw(SmpAttribute::port_info) &&
            decode<PortInfo>(smp.data).state == PortState::active) {
          ++activations;
          EXPECT_EQ(settings_of(fabric), before);
        }
        return true;
      });
      world.simulator()->apply({.kind = sim::FaultKind::plug, .ports = {port}});
      world.run_for(3s);
      world.simulator()->network().watch({});
      EXPECT_EQ(activations, 2U);
    }
  }
}

TEST(BringUp, ExtendedSpeedsAreAskedForWithTheBit) {
  World world(built_of("ft2:4", {.hides_extended_speeds = true}));
  std::map<bool, unsigned> asked;
  world.simulator()->network().watch([&](PortIndex, const SmpPacket& smp) {
    if (smp.header.attribute == raw(SmpAttribute::port_info))
      ++asked[(smp.header.modifier & extended_speeds_modifier) != 0];
    return true;
  });
  world.bring_up();
  EXPECT_EQ(world.faults(), "");
  EXPECT_GT(asked[true], 0U);
  EXPECT_EQ(asked[false], 0U);
}

TEST(BringUp, AWildcardSetGivesTheSameMapsWithFarFewerSets) {
  std::map<bool, std::pair<std::vector<std::string>, std::uint64_t>> runs;
  for (const bool optimized : {false, true}) {
    const Blueprint blueprint = blueprint_of("ft2:8");
    std::vector<sim::Hardware> hardware(blueprint.nodes.size(), {.wildcard_sl2vl = true});
    hardware[3].data_vls = 2;
    World world(sim::Fabric(blueprint, hardware));
    TestDaemon& daemon = world.bring_up(
        {.options =
             fmt::format("qos TRUE\nuse_optimized_slvl {}\nqos_sl2vl 7,6,5,4,3,2,1,0", optimized)});
    runs[optimized] = {settings_of(world.fabric()),
                       world.counters().smps[SmpAttribute::sl2vl_table].sets};
    // The one port whose map differed from the wildcard's no longer does.
    daemon.setup.options += "\nqos_sl2vl 1,0,1,0";
    daemon.reload();
    world.run_for(1s);
    std::ranges::move(settings_of(world.fabric()), std::back_inserter(runs[optimized].first));
  }
  EXPECT_EQ(runs[true].first, runs[false].first);
  EXPECT_LT(runs[true].second * 10, runs[false].second);
}

/// The switches that got QoS Sets, in order, and when the last one to each arrived.
struct QosTrace {
  std::vector<NodeIndex> order;
  std::map<NodeIndex, Instant> last;
};

QosTrace trace_qos(std::optional<NodeIndex> dead) {
  World world("ft2:8", 1, sim::TimeModel::assumed());
  QosTrace trace;
  world.simulator()->network().watch([&](PortIndex arrival, const SmpPacket& smp) {
    const auto attribute = static_cast<SmpAttribute>(smp.header.attribute.value());
    const NodeIndex node = world.fabric().port(arrival).node;
    if (attribute != SmpAttribute::sl2vl_table && attribute != SmpAttribute::vl_arbitration)
      return true;
    if (node != dead && world.fabric().device(node).is_switch()) {
      trace.order.push_back(node);
      trace.last[node] = world.now();
    }
    return node != dead;
  });
  world.bring_up({.options = "qos TRUE"});
  return trace;
}

TEST(BringUp, QosSetsAreInterleavedAndADeadSwitchDelaysNoOther) {
  const QosTrace healthy = trace_qos({});
  const std::size_t switches = healthy.last.size();
  ASSERT_EQ(switches, 12U);
  for (std::size_t first = 0; first + 8 * switches < healthy.order.size(); first += switches) {
    const auto begin = healthy.order.begin() + static_cast<std::ptrdiff_t>(first);
    EXPECT_EQ(std::set(begin, begin + static_cast<std::ptrdiff_t>(4 * switches)).size(), switches);
  }

  const QosTrace one_dead = trace_qos(healthy.order.front());
  ASSERT_EQ(one_dead.order.size(), healthy.order.size() / switches * (switches - 1));
  for (const auto& [node, time] : one_dead.last) EXPECT_LE(time, healthy.last.at(node) + 1ms);
}

/// Maps SL 1 to a lane that tells how many links the fabric has.
class CountingHooks final : public RoutingHooks {
 public:
  explicit CountingHooks(std::size_t links) : lane_(static_cast<Vl>(links / 2 % 8)) {}
  bool shapes_sl2vl() const override { return true; }
  Sl2VlMap sl2vl(PortIndex /*output*/, PortNumber input, Sl2VlMap map) const override {
    map.set(Sl{1}, lane_);
    map.set(Sl{2}, static_cast<Vl>(input % 8));
    return map;
  }

 private:
  Vl lane_;
};

TEST(BringUp, AnEnginesMapsReachThePortsAfterEveryReroute) {
  World world("ft2:4");
  const auto route = [](const RoutingInput& input) {
    RoutingResult result = find_engine("updn")->route(input);
    std::get<Routes>(result).hooks = std::make_shared<CountingHooks>(input.graph->links().size());
    return result;
  };
  world.bring_up({.options = "qos TRUE", .edit = [&](Configuration& configuration) {
                    configuration.options.routing.engines = {{"counting", route}};
                  }});
  sim::Fabric& fabric = world.fabric();
  const PortIndex trunk = first_trunk(fabric);
  const PortIndex watched = fabric.link_peer(fabric.seat(7));
  EXPECT_EQ(fabric.sl2vl(watched, 3)[Sl{1}], Vl{0});
  EXPECT_EQ(fabric.sl2vl(watched, 3)[Sl{2}], Vl{3});

  world.simulator()->apply({.kind = sim::FaultKind::pull, .ports = {trunk}});
  world.run_for(1s);
  EXPECT_EQ(fabric.sl2vl(watched, 3)[Sl{1}], Vl{7});

  // No route may use the link before it is Active, though this engine's cannot be repaired.
  world.simulator()->network().watch([&](PortIndex, const SmpPacket& smp) {
    if (smp.header.attribute == raw(SmpAttribute::linear_forwarding)) {
      EXPECT_TRUE(fabric.port(trunk).is_active());
    }
    return true;
  });
  world.simulator()->apply({.kind = sim::FaultKind::plug, .ports = {trunk}});
  world.run_for(1s);
  EXPECT_EQ(fabric.sl2vl(watched, 3)[Sl{1}], Vl{0});
  EXPECT_EQ(world.faults(), "");
}

TEST(BringUp, AFabricThatNeedsTooManyLidsIsRefusedWithTheNumbers) {
  World world(built_of("ft2:4", {.linear_capacity = 64}));
  const TestDaemon& daemon = world.bring_up({.options = "lmc 3"});
  EXPECT_THAT(daemon.log(), HasSubstr("needs 70 LIDs with LMC 3"));
  EXPECT_THAT(daemon.log(), HasSubstr("holds only 63"));
  EXPECT_EQ(daemon.count<SubnetUp>(), 0U);
  EXPECT_EQ(world.counters().smps[SmpAttribute::port_info].sets, 0U);
}

TEST(BringUp, ASwitchWithTooSmallATableIsLeftOutOfARunningFabric) {
  const Blueprint blueprint = blueprint_of("ft2:8");
  std::vector<sim::Hardware> hardware(blueprint.nodes.size());
  const auto spine = static_cast<NodeIndex>(
      std::ranges::find(blueprint.nodes, "spine-1", &Blueprint::Node::description) -
      blueprint.nodes.begin());
  hardware.at(spine).linear_capacity = 16;
  World world(sim::Fabric(blueprint, hardware));
  world.apply("kill spine-1");
  const TestDaemon& daemon = world.bring_up();
  const auto before = addresses_and_routes_of(world.fabric());
  world.apply("revive spine-1");
  world.run_for(5s);
  EXPECT_THAT(daemon.log(), HasSubstr("its forwarding table holds 16 LIDs"));
  EXPECT_EQ(addresses_and_routes_of(world.fabric()), before);
}

TEST(BringUp, OnceEndsWithAStatusThatSaysWhetherTheSubnetIsUp) {
  for (const bool broken : {false, true}) {
    World world("ft2:4");
    if (broken) world.apply("silence host-3");
    TestDaemon& daemon = world.start(
        {.edit = [](Configuration& configuration) { configuration.options.sweep.once = true; }});
    world.run_for(30s);
    EXPECT_EQ(daemon.exit_status, broken ? 1 : 0) << daemon.log();
  }
}

}  // namespace
}  // namespace weft::testing
