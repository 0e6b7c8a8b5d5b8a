#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "core/fabric/discovery/losses.hpp"
#include "core/fabric/topology/aggregation_node.hpp"
#include "core/inspect/export/formats.hpp"
#include "core/inspect/inventory/capacity.hpp"
#include "core/inspect/inventory/descriptions.hpp"
#include "core/inspect/inventory/host_list.hpp"
#include "core/inspect/names.hpp"
#include "tests/support/subnets.hpp"
#include "tests/unit/cabling/sites.hpp"

namespace weft::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Descriptions, TheyGiveShortNamesAndServers) {
  EXPECT_EQ(short_name("MF0;leaf-4:MQM9701/U1"), "leaf-4");
  EXPECT_EQ(short_name("MF0;core:CS7500/L05/U1"), "core/L05/U1");
  EXPECT_EQ(short_name("MF0;"), "MF0;");
  for (const char* text : {"n1 mlx5_0", "n1 HCA-1 ", "n1"}) EXPECT_EQ(server_name(text), "n1");
  for (const char* text : {"MT4129 ConnectX7   Mellanox Technologies", "localhost HCA-1", "",
                           " mlx5_0", "$(reboot) mlx5_0", "-rf mlx5_0", "Some Vendor"})
    EXPECT_EQ(server_name(text), "") << text;
}

TEST(HostList, AWrittenListFitsItsNamesAndNoOthers) {
  EXPECT_EQ(format_host_list({"n10", "n9", "n8", "login", "g01", "g02", "g04", "r1x"}),
            "g[01-02,04],login,n[8-10],r1x");
  std::mt19937_64 random(1);
  const auto any_name = [&] {
    return fmt::format("{}{:0{}}", std::array{"a", "a1-b", "c"}[random() % 3], random() % 14,
                       1 + random() % 2);
  };
  for (unsigned round = 0; round < 200; ++round) {
    std::vector<std::string> names(1 + random() % 30);
    std::ranges::generate(names, any_name);
    const std::string list = format_host_list(names);
    for (unsigned tried = 0; tried < 30; ++tried) {
      const std::string name = any_name();
      ASSERT_EQ(answers_to(name + " mlx5_0", list), std::ranges::count(names, name) > 0)
          << name << " in " << list;
    }
  }
  EXPECT_TRUE(fits_pattern("[a-c]?*-[1-3]x", "b0-9-2x"));
  EXPECT_FALSE(fits_pattern(std::string(500, '*') + "b", std::string(64, 'a')));
}

TEST(Names, AListingTakesShortNamesServersGlobsAndHostLists) {
  Blueprint plan = two_rails();
  plan.nodes[planned(plan, "leaf-4")].description = "MF0;top-4:MQM9701/U1";
  plan.nodes[planned(plan, "leaf-5")].description = "rack 5, left";
  const auto subnet = make_subnet(survey(plan));
  const auto count = [&](const char* name) { return find_all_named(*subnet, name).size(); };
  for (const auto& [name, fits] : {std::pair{"top-4", 1U},
                                   {"top-4/7", 1U},
                                   {"gpu1", 2U},
                                   {"gpu[0-2,10]", 8U},
                                   {"spine-*", 4U},
                                   {"gpu1,top-?,gpu1", 3U},
                                   {"leaf-[0-1]/[5-8]", 8U},
                                   {"leaf-0/1,leaf-1/2", 2U},
                                   {"rack 5, left", 1U},
                                   {"rack 5, left/3", 1U}})
    EXPECT_EQ(count(name), fits) << name;
  for (const char* name : {"gpu[90-99]", "gpu1,nobody", "top-4/99", ",", "[", ""})
    EXPECT_THROW(count(name), BadName) << name;
  EXPECT_THROW(find_named(*subnet, "gpu1"), BadName);
  EXPECT_EQ(find_named_end(*subnet, "gpu1").port, find_named_port(*subnet, "gpu1 mlx5_0"));
}

TEST(Names, NoHostPassesForASwitchAndNoSiblingIsOfferedForANodeThatHasGone) {
  for (const char* description : {"top-4", "top-4 mlx5_0"}) {
    Blueprint plan = two_rails();
    plan.nodes[planned(plan, "leaf-4")].description = "MF0;top-4:MQM9701/U1";
    plan.nodes[planned(plan, "gpu1 mlx5_0")].description = description;
    const auto subnet = make_subnet(survey(plan));
    for (const char* name : {"top-4", "top-4/1", "leaf-0,top-4"})
      EXPECT_THROW(find_all_named(*subnet, name), BadName) << name;
    EXPECT_THAT([&] { find_named(*subnet, "spine-7"); },
                ::testing::ThrowsMessage<BadName>(::testing::HasSubstr("do not answer")));
  }
}

TEST(Inventory, ServersHaveRailsAndSwitchesHaveTiersAndChassis) {
  Blueprint plan = two_rails();
  plan.nodes[planned(plan, "spine-1")].system_image_guid =
      plan.nodes[planned(plan, "spine-0")].system_image_guid;
  switch_off(plan, "gpu5 mlx5_0");
  const Inventory inventory(surveyed(plan));
  const Topology& topology = inventory.topology();
  EXPECT_EQ(inventory.servers().size(), 16U);
  EXPECT_EQ(inventory.servers().back().name, "gpu15");
  EXPECT_EQ(inventory.rail_of(port_named(topology, "gpu5 mlx5_1", 1)), 1U);
  EXPECT_EQ(inventory.rail_of(port_named(topology, "gpu6 mlx5_0", 1)), 0U);
  EXPECT_EQ(inventory.tiers().of(node_named(topology, "spine-3")), 1U);
  ASSERT_EQ(inventory.chassis().size(), 1U);
  EXPECT_EQ(inventory.chassis_of(node_named(topology, "spine-1")), inventory.chassis().data());
}

TEST(Inventory, AHostCannotPassForAnAggregationNodeByItsDescription) {
  Blueprint plan = blueprint_of("ft2:4");
  for (const NodeIndex host : {2, 3}) plan.nodes[host].description = aggregation_node_description;
  plan.disconnect(3, 1);
  plan.connect(3, 1, planned(plan, "spine-0"), 5);
  const Topology topology = survey(plan);
  for (const NodeIndex host : {2, 3}) {
    EXPECT_EQ(is_aggregation_node(plan, host), host == 3);
    EXPECT_EQ(is_aggregation_node(topology, topology.find_node(plan.nodes[host].guid)), host == 3);
  }
}

TEST(Inventory, PublishedFabricsHaveTheirTiersAndNoFalseFindings) {
  if (!std::filesystem::exists("../shared/fabrics")) GTEST_SKIP() << "../shared is absent";
  for (const auto& [name, sizes] : {std::pair{"ndr-582", "2 tiers of 31 and 9 switches"},
                                    {"hdr-4341", "3 tiers of 204, 322 and 140 switches"},
                                    {"qdr-144", "2 tiers of 6 and 2 switches"}}) {
    const Blueprint plan = blueprint_of(fmt::format("../shared/fabrics/{}.topo", name));
    const auto report = check_cabling(surveyed(plan), {Cabling::of(plan), CablingBasis::file, {}});
    EXPECT_EQ(describe_tiers(report.inventory.tiers().tiers), sizes);
    EXPECT_EQ(report.findings.size(), 0U) << name;
    EXPECT_THAT(findings_in(plan, {{}, CablingBasis::first_seen, {}}), ::testing::IsEmpty());
  }
}

TEST(Capacity, ThreeDrainedSpinesOfFourLeaveAQuarter) {
  Subnet subnet = *make_subnet(survey(blueprint_of("ft2:8")));
  const Topology& topology = *subnet.topology;
  Drains drains;
  for (const char* name : {"spine-0", "spine-1", "spine-2"})
    drains.switches.insert(topology.node(node_named(topology, name)).guid());
  drains.apply(subnet);
  const Capacity capacity = Capacity::of(subnet, SwitchTiers(topology), drains);
  EXPECT_EQ(capacity.whole.fraction(), 0.25);
  EXPECT_EQ(capacity.of_tightest.left_megabits, 100'000U);
  EXPECT_EQ(capacity.of_tightest.cabled_megabits, 400'000U);
}

TEST(Export, AServerOnSeveralRailsHasOnePlace) {
  Blueprint plan = two_rails();
  // One stray adapter does not make two groups one.
  recable(plan, "gpu1 mlx5_1", 1, "leaf-2", 9);
  const ServerTree tree = ServerTree::of(Inventory(surveyed(plan)));
  const std::string slurm = format_slurm_tree(tree);
  EXPECT_THAT(slurm, HasSubstr("SwitchName=leaf-4 Nodes=gpu[8-11]\n"
                               "SwitchName=leaf-6 Nodes=gpu[12-15]\n"
                               "SwitchName=spine-0 Switches=leaf-[0,2,4,6]\n"));
  std::size_t placed = 0;
  for (const ServerTree::Group& group : tree.levels[0]) placed += group.members.size();
  EXPECT_EQ(placed, 16U);
  EXPECT_THAT(format_slurm_blocks(ServerTree::of(Inventory(surveyed(two_rails())))),
              HasSubstr("BlockName=leaf-6 Nodes=gpu[12-15]\nBlockSizes=4\n"));
  EXPECT_THAT(format_kubernetes_labels(tree, {}),
              HasSubstr("node gpu9 fabric.topograph.run/tier-0=leaf-4 "
                        "fabric.topograph.run/tier-1=spine-0\n"));
}

TEST(Export, EveryShapeGivesATreeWithOneRootAndEachServerOnce) {
  for (const char* shape : {"ft3:6", "ft3:4,remove=0.2", "torus:3x3", "random:12", "dragonfly:3"}) {
    const Inventory inventory(surveyed(blueprint_of(shape)));
    const ServerTree tree = ServerTree::of(inventory);
    std::multiset<std::string> below;
    for (const auto& server : inventory.servers()) below.insert(server.name);
    for (const auto& level : tree.levels) {
      std::multiset<std::string> members;
      std::multiset<std::string> names;
      for (const ServerTree::Group& group : level) {
        members.insert(group.members.begin(), group.members.end());
        names.insert(group.name);
      }
      EXPECT_EQ(members, std::exchange(below, names)) << shape;
    }
    EXPECT_EQ(below.size(), 1U) << shape;
  }
  EXPECT_EQ(ServerTree::of(Inventory(surveyed(blueprint_of("ft3:6")))).levels[1].size(), 6U);
}

TEST(Losses, ASwitchThatIsDeadOrSilentIsOneCause) {
  Blueprint plan = blueprint_of("ft2:8");
  const Topology before = survey(plan);
  switch_off(plan, "leaf-3");
  switch_off(plan, "host-1");
  for (const bool silent : {false, true}) {
    Topology after = survey(plan);
    for (const char* spine : {"spine-0", "spine-1", "spine-2", "spine-3"}) {
      if (silent) after.port(port_named(after, spine, 4)).info.state = PortState::active;
    }
    const Losses losses = explain_losses(before, after, compare(before, after));
    ASSERT_EQ(losses.causes.size(), 1U);
    const Losses::Cause& cause = losses.causes[0];
    EXPECT_EQ(std::tuple(cause.node, cause.is_silent, cause.links.size(), cause.hosts),
              std::tuple(node_named(before, "leaf-3"), silent, 4U, 4U));
    EXPECT_THAT(losses.links, ElementsAre(port_named(before, "host-1", 1)));
  }
}

}  // namespace
}  // namespace weft::testing
