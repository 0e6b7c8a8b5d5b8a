#include "core/fabric/discovery/exploration.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "core/fabric/topology/difference.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/shapes.hpp"

namespace weft {
namespace {

/// Each seen port with its state and its far end.
std::set<std::string> cabling_of(const Topology& topology) {
  std::set<std::string> lines;
  for (const PortIndex index : topology.port_indices()) {
    const Port& port = topology.port(index);
    if (!port.seen) continue;
    lines.insert(fmt::format("{} {} {} {}", topology.port_name(index), port.guid,
                             to_string(port.info.state),
                             port.peer == no_port ? "" : topology.port_name(port.peer)));
  }
  return lines;
}

/// All that a topology has worked out from its ports, in words that do not depend on indices.
std::vector<std::string> lists_of(const Topology& topology) {
  std::vector lines{fmt::format("{} {}", topology.cable_count(), topology.switches().size())};
  for (const Node& node : topology.nodes())
    lines.push_back(topology.name(topology.find_node(node.guid())));
  for (const PortIndex port : topology.end_ports()) {
    lines.push_back(topology.port_name(topology.find_end_port(topology.port(port).guid)) +
                    topology.route_to(port).to_string());
  }
  for (const PortIndex port : topology.unsettled_ports()) lines.push_back(topology.port_name(port));
  return lines;
}

class Explorer {
 public:
  explicit Explorer(const Blueprint& blueprint) : fabric(blueprint) {}

  /// Returns what is left to do.
  ExplorationScope explore(ExplorationScope scope = {Look::light}) {
    ExplorationJob job(topology, {++generation, std::move(scope), true}, memory);
    record = testing::run_job(job, fabric, options);
    topology = job.topology();
    if (topology) {
      EXPECT_EQ(lists_of(*topology), lists_of(topology->reachable_from(topology->sm_port())));
    }
    return job.unfinished();
  }
  std::string reasons() const {
    return fmt::format("{}", fmt::join(memory.isolated | std::views::values, "\n"));
  }

  sim::Fabric fabric;
  testing::JobOptions options;
  testing::JobRecord record;
  ExplorationMemory memory;
  std::shared_ptr<const Topology> topology;
  Generation generation = 0;
};

/// Moves a cable, or switches a node other than `spared` off or on.
void change_at_random(sim::Fabric& fabric, std::span<const PortIndex> ports, NodeIndex spared,
                      std::mt19937& random) {
  const PortIndex port = ports[random() % ports.size()];
  const PortIndex other = ports[random() % ports.size()];
  const unsigned kind = random() % 5;
  if (kind == 0) fabric.pull(port);
  if (kind == 1) fabric.plug(port);
  if (kind == 2 && port != other) fabric.connect(port, other);
  if (kind == 3 && fabric.port(port).node != spared) fabric.power_off(fabric.port(port).node);
  if (kind == 4 && !fabric.device_of(port).powered) fabric.power_on(fabric.port(port).node);
}

TEST(Exploration, FollowsAnySeriesOfChangesEvenWithLoss) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    Explorer sm(testing::blueprint_of(fmt::format("random:8,degree=3,hosts=1,seed={}", seed)));
    sim::Fabric& fabric = sm.fabric;
    std::vector<PortIndex> ports;
    std::ranges::copy_if(fabric.port_indices(), std::back_inserter(ports),
                         [&](PortIndex port) { return fabric.port(port).number != 0; });
    if (seed % 3 == 0) sm.options.seat = fabric.end_port_of(ports.back());
    const NodeIndex own = seed % 3 == 0 ? fabric.port(ports.back()).node : 0;
    if (seed % 2 == 0) {
      sm.options.fate = [&](const SmpRequest&) {
        return static_cast<testing::Fate>(random() % 50 == 0 ? 1 + random() % 2 : 0);
      };
    }
    for (int round = 0; round < 8; ++round) {
      for (int change = 0; change < 3; ++change) change_at_random(fabric, ports, own, random);
      ExplorationScope left = sm.explore({Look::scan});
      for (int retry = 0; retry < 30 && (!left.empty() || !sm.topology); ++retry)
        left = sm.explore(left);
      ASSERT_EQ(cabling_of(*sm.topology), cabling_of(testing::survey(fabric, sm.options.seat)))
          << "seed " << seed << ", round " << round << '\n'
          << sm.reasons();
    }
  }
}

TEST(Exploration, AnUnchangedFabricCostsOneSmpASwitchAndGivesTheSameTopology) {
  Explorer sm(testing::blueprint_of("ft2:8"));
  sm.explore();
  const auto first = sm.topology;
  sm.explore();
  EXPECT_EQ(sm.record.requests.size(), 12U + 2);
  sm.explore({Look::heavy});
  EXPECT_EQ(sm.topology, first);
}

TEST(Exploration, NodesThatLeaveAndReturnMoveNoIndex) {
  Explorer sm(testing::blueprint_of("ft2:8"));
  sm.explore();
  const auto first = sm.topology;
  for (const char* name : {"host-5", "leaf-3", "spine-0"}) {
    const NodeIndex node = sm.fabric.node_named(name);
    const Guid port = sm.fabric.port(sm.fabric.seat(node)).guid;
    sm.fabric.power_off(node);
    sm.explore();
    EXPECT_EQ(sm.topology->find_node(sm.fabric.device(node).info.node_guid), no_node);
    EXPECT_EQ(sm.topology->find_end_port(port), no_port);
    EXPECT_TRUE(have_same_indices(*first, *sm.topology)) << name;
    sm.fabric.power_on(node);
    sm.explore();
    EXPECT_EQ(sm.topology->find_end_port(port), first->find_end_port(port));
    EXPECT_TRUE(TopologyDifference(first->revisions(), *sm.topology).has_same_nodes()) << name;
  }
}

void activate_links(sim::Fabric& fabric) {
  for (const PortIndex port : fabric.port_indices()) {
    if (fabric.link_peer(port) != no_port) fabric.port(port).info.state = PortState::active;
  }
}

TEST(Exploration, AStartCrossesEachActiveLinkOnce) {
  Explorer sm(testing::blueprint_of("ft3:4"));
  activate_links(sm.fabric);
  sm.explore();
  EXPECT_EQ(cabling_of(*sm.topology), cabling_of(testing::survey(sm.fabric)));
  EXPECT_EQ(sm.record.count(Method::get, SmpAttribute::node_info), 1 + sm.topology->cable_count());
}

TEST(Exploration, NoSmpCrossesALinkThatHasFailed) {
  Explorer sm(testing::blueprint_of("ring:8,hosts=1"));
  sm.explore();
  const PortIndex far =
      sm.topology->port(sm.topology->find_end_port(sm.fabric.port(sm.fabric.seat(3)).guid)).peer;
  sm.fabric.pull(testing::model_port(sm.fabric, *sm.topology, sm.topology->last_hop(far)));
  sm.explore({.switches = {{sm.topology->node_of(far).guid(), Look::scan}}});
  EXPECT_EQ(sm.record.count(SmpOutcome::timed_out), 0U);
  EXPECT_EQ(cabling_of(*sm.topology), cabling_of(testing::survey(sm.fabric)));
}

/// In every other run the fabric is running, but for the links of the second switch.
TEST(Exploration, OfTwoSwitchesWithOneGuidOneIsLeftOut) {
  for (unsigned run = 0; run < 100; ++run) {
    const unsigned seed = run / 2;
    Explorer sm(testing::blueprint_of(fmt::format("random:8,degree=3,hosts=1,seed={}", seed)));
    if (run % 2 == 1) activate_links(sm.fabric);
    for (const PortIndex port : sm.fabric.device(8 + seed % 8).ports() | std::views::drop(1)) {
      if (sm.fabric.link_peer(port) != no_port) sm.fabric.retrain(port);
    }
    sm.fabric.copy_guids(8 + seed % 8, 8 + (seed + 1 + seed / 8) % 8);
    sm.explore(sm.explore());
    EXPECT_THAT(sm.reasons(), ::testing::HasSubstr("GUID")) << seed;
    // Every route that is known must lead to the node that it is meant for.
    for (const PortIndex port : sm.topology->port_indices()) {
      if (!sm.topology->is_end_port(port)) continue;
      const auto answer = testing::exchange(sm.fabric, sm.topology->route_to(port),
                                            Smp::get(SmpAttribute::node_info));
      EXPECT_EQ(answer.as<NodeInfo>().port_guid.value(), sm.topology->port(port).guid) << seed;
    }
  }
}

TEST(Exploration, ANodeThatLiesIsLeftOutWithAReason) {
  const std::vector<std::function<void(NodeInfo&)>> lies{
      [](NodeInfo& info) { info.type = NodeType{9}; },
      [](NodeInfo& info) { info.node_guid = Guid{}; },
      [](NodeInfo& info) { info.port_count = 255; }};
  for (const auto& lie : lies) {
    Explorer sm(testing::blueprint_of("ft2:4"));
    lie(sm.fabric.device(5).info);
    EXPECT_FALSE(sm.explore().empty());
    EXPECT_EQ(sm.topology->nodes().size(), 13U);
    EXPECT_THAT(sm.reasons(), ::testing::HasSubstr("no device can have"));
  }
}

TEST(Exploration, StopsAtTheLongestDirectedRoute) {
  Explorer sm(testing::blueprint_of("mesh:70x1,hosts=1"));
  sm.explore();
  EXPECT_EQ(std::ranges::count_if(sm.topology->nodes(), &Node::is_switch), 63);
  EXPECT_THAT(sm.reasons(), ::testing::HasSubstr("more than 63 hops"));
}

}  // namespace
}  // namespace weft
