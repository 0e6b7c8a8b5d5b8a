#include "core/stages/routing/torus/engine.hpp"

#include <gmock/gmock.h>

#include "core/stages/routing/engines.hpp"
#include "tests/support/subnets.hpp"
#include "tests/unit/torus/torus_rig.hpp"

namespace weft::testing {
namespace {

using namespace torus;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

SwitchIndex switch_at(const TorusRig& rig, const SwitchGraph& graph, const Point& point) {
  return graph.switch_of(graph.topology().find_node(rig.guid(point)));
}

/// The switches of a route, as `xy xy ...`.
std::string route(const TorusRig& rig, const Point& from, const Point& to) {
  const RoutingPlan plan = rig.plan();
  if (!plan.routed()) return verdict_of(plan);
  const SwitchGraph& graph = *plan.routes->graph;
  const Lid lid = graph.endpoints(switch_at(rig, graph, to)).back().lids.base;
  std::vector<std::string> steps;
  for (SwitchIndex at = switch_at(rig, graph, from); at != no_switch;) {
    const Point point = rig.grid().point(rig.cell_of(graph.node(at)));
    steps.push_back(fmt::format("{}{}", point[0], point[1]));
    const auto* link = graph.link_at(at, plan.routes->tables.port(at, lid));
    at = link == nullptr ? no_switch : link->to;
  }
  return fmt::format("{}", fmt::join(steps, " "));
}

TEST(TorusUnicast, FollowsTheExamplesOfTheManual) {
  const TorusRig whole({6, 6, 1});
  EXPECT_EQ(route(whole, {1, 1, 0}, {3, 3, 0}), "11 21 31 32 33");
  TorusRig rig = whole;
  rig.cut({2, 1, 0}, 0);
  EXPECT_EQ(route(rig, {1, 1, 0}, {3, 3, 0}), "11 01 51 41 31 32 33");
  rig = whole;
  rig.fail({3, 1, 0});
  EXPECT_EQ(route(rig, {1, 1, 0}, {3, 3, 0}), "11 21 22 32 33");
  rig.fail({3, 2, 0});
  EXPECT_EQ(route(rig, {1, 1, 0}, {3, 4, 0}), "11 21 22 23 33 34");
}

TEST(TorusUnicast, HalfWayRoundAvoidsTheDateline) {
  const TorusRig rig({6, 3, 1});
  EXPECT_EQ(route(rig, {4, 0, 0}, {1, 0, 0}), "40 30 20 10");
  EXPECT_EQ(route(rig, {1, 0, 0}, {4, 0, 0}), "10 20 30 40");
}

TEST(TorusUnicast, ParallelLinksTakeHostsAndLidsInTurn) {
  TorusRig rig({3, 3, 1}, "ttt", 4);
  rig.cable({0, 0, 0}, {1, 0, 0});
  rig.cable({0, 0, 0}, {1, 0, 0});
  const auto ports_towards = [&](const Point& to) {
    const auto routes = rig.plan().routes;
    std::vector<int> ports;
    for (const auto& end : routes->graph->endpoints(switch_at(rig, *routes->graph, to))) {
      for (unsigned i = 0; i < end.lids.size() && end.is_host(); ++i) {
        ports.push_back(routes->tables.port(0, end.lids.base + i));
      }
    }
    return ports;
  };
  EXPECT_THAT(ports_towards({1, 0, 0}), ElementsAre(5, 9, 10, 5));
  EXPECT_THAT(ports_towards({1, 1, 0}), ElementsAre(9, 10, 5, 9));
  rig.config.port_order = {3, 1};
  EXPECT_THAT(ports_towards({1, 0, 0}), ElementsAre(9, 10, 5, 5));
  rig.lmc = 1;
  EXPECT_THAT(ports_towards({1, 0, 0}), ElementsAre(9, 10, 10, 5, 5, 9, 5, 9));
  rig.lmc = 0;
  rig.blueprint.disconnect(rig.node({0, 0, 0}), 5);
  EXPECT_THAT(ports_towards({1, 0, 0}), ElementsAre(10, 9, 9, 10));
  EXPECT_EQ(rig.judge(rig.plan()), "");
}

TEST(TorusEngine, AWholeTorusWithFairArbitrationHasNoWarning) {
  const RoutingPlan plan = TorusRig({4, 5, 3}, "ttm").plan();
  EXPECT_THAT(plan.routes->warnings, IsEmpty());
  EXPECT_THAT(plan.routes->notes, ElementsAre("placed 60 switches on `torus 4 5 3m`"));
  EXPECT_TRUE(find_engine("torus-2qos"));
}

TEST(TorusEngine, ABrokenRingIsRefusedWithItsFailures) {
  TorusRig rig({6, 5, 1});
  rig.cut({2, 1, 0}, 0);
  rig.cut({3, 1, 0}, 0);
  EXPECT_THAT(verdict_of(rig.plan()),
              ContainsRegex("the x ring at y=1 z=0 is cut into 2 pieces without the link from "
                            "\"sw-2-1-0\".* to \"sw-3-1-0\".* and the link from \"sw-3-1-0\""));
}

TEST(TorusEngine, SwitchesSideBySideInAnEarlyDimensionAreRefused) {
  TorusRig rig({6, 6, 1});
  rig.fail({3, 1, 0});
  rig.fail({4, 1, 0});
  EXPECT_THAT(verdict_of(rig.plan()),
              AllOf(StartsWith("without the switch at (3,1,0) and the switch at (4,1,0)"),
                    HasSubstr("credit loop")));
  rig.allow_credit_loops = true;
  EXPECT_THAT(rig.plan().routes->warnings, Contains(HasSubstr("credit loop")));
}

TEST(TorusEngine, SaysWhatItNeeds) {
  TorusRig rig({3, 3, 1}, "ttt", 16);
  EXPECT_THAT(verdict_of(rig.plan()), HasSubstr("set `portgroup_max_ports 17`"));
  rig.config.portgroup_max_ports = 17;
  EXPECT_EQ(verdict_of(rig.plan()), "routed");
  EXPECT_THAT(std::get<Refusal>(route_torus({rig.graph(), {}, rig.qos})).reason,
              HasSubstr("weft torus-config"));
  rig.qos.enabled = false;
  EXPECT_THAT(verdict_of(rig.plan()), HasSubstr("qos TRUE"));
}

TEST(TorusPlacement, ASpareSeedKeepsTheCoordinates) {
  TorusRig rig({5, 4, 1});
  rig.fail({1, 0, 0});
  EXPECT_THAT(verdict_of(rig.plan()),
              HasSubstr(fmt::format("seed 1 lacks {}", rig.guid({1, 0, 0}))));
  rig.config.seeds.push_back(rig.seed_at({3, 2, 0}));
  EXPECT_EQ(rig.judge(rig.plan()), "");
}

TEST(TorusPlacement, ASpareSeedWithoutItsDatelinesIsReportedBeforeItIsNeeded) {
  TorusRig rig({5, 5, 1});
  rig.config.seeds.push_back(rig.seed_at({3, 2, 0}));
  rig.config.seeds.back().position = {};
  EXPECT_THAT(rig.plan().routes->warnings,
              ElementsAre(ContainsRegex(R"(seed 2 would move "sw-3-2-0".* to \(0,0,0\))")));
}

TEST(TorusPlacement, AWrongCableIsNamedWithItsPlace) {
  TorusRig rig({6, 6, 1});
  rig.cross({2, 2, 0}, 0, {4, 4, 0}, 0);
  const RoutingPlan plan = rig.plan();
  EXPECT_EQ(rig.judge(plan), "");
  EXPECT_THAT(
      plan.routes->warnings,
      Contains(ContainsRegex(
          R"(the cable from "sw-2-2-0".* port 3 to "sw-5-4-0".* port 2 does not join .*)"
          R"(port 3 at \(2,2,0\) should lead to its \+x neighbour "sw-3-2-0"[^;]* port 2)")));
}

TEST(TorusPlacement, AnExtraCableCarriesNothing) {
  TorusRig rig({5, 5, 5});
  rig.cable({1, 1, 1}, {2, 3, 1});
  const RoutingPlan plan = rig.plan();
  EXPECT_EQ(rig.judge(plan), "");
  EXPECT_THAT(plan.routes->warnings, ElementsAre(HasSubstr("neither switch lacks a link")));
  EXPECT_THAT(plan.routes->tables.row(switch_at(rig, *plan.routes->graph, {1, 1, 1})),
              Each(::testing::Ne(8)));
}

TEST(TorusPlacement, AWrongRadixIsAnsweredWithTheRightOne) {
  TorusRig rig({6, 5, 1});
  rig.config.grid.radix = {5, 5, 1};
  EXPECT_THAT(verdict_of(rig.plan()), AllOf(HasSubstr("the cabling forms `torus 6 5 1`"),
                                            HasSubstr("has no place for 5 switches")));
}

TEST(TorusPlacement, ARingDeclaredOpenIsRoutedAsALine) {
  TorusRig rig({6, 3, 1});
  rig.config.grid.closed[0] = false;
  EXPECT_EQ(route(rig, {0, 0, 0}, {5, 0, 0}), "00 10 20 30 40 50");
  EXPECT_THAT(rig.plan().routes->warnings, Contains(HasSubstr("the cabling forms `torus 6 3 1`")));
}

TEST(TorusEngine, ChangesAreListedUpToMaxChanges) {
  TorusRig rig({5, 5, 1});
  const auto before = rig.plan().routes;
  EXPECT_THAT(torus_changes(*before, *rig.plan().routes), IsEmpty());
  rig.fail({2, 2, 0});
  rig.cut({0, 4, 0}, 0);
  const auto after = rig.plan().routes;
  EXPECT_THAT(torus_changes(*before, *after),
              ElementsAre(ContainsRegex("^\"sw-2-2-0\".* is gone"),
                          ContainsRegex("cable from \"sw-0-4-0\".*\"sw-1-4-0\".* is gone")));
  EXPECT_THAT(torus_changes(*after, *before), Each(HasSubstr("is new")));
  rig.config.max_changes = 1;
  EXPECT_THAT(torus_changes(*before, *rig.plan().routes),
              ElementsAre(HasSubstr("is gone"), "1 more of this kind"));
  rig.config.seeds[0].position = {1, 0, 0};
  EXPECT_THAT(torus_changes(*after, *rig.plan().routes), Contains(HasSubstr("path SLs may have")));
  EXPECT_THAT(torus_changes(Routes{}, *after), IsEmpty());
}

std::string digits(const Sl2VlMap& map) {
  std::string text;
  for (std::uint8_t sl = 0; sl < sl_count; ++sl) text += fmt::format("{:x}", raw(map[Sl{sl}]));
  return text;
}

/// On sw-0-0-0 of a 3x3x3 torus: x from the host, x from y, z from y, to the host; and the host's.
std::vector<std::string> maps_of(const RoutingPlan& plan) {
  const Topology& topology = plan.routes->graph->topology();
  const auto map = [&](std::string_view node, PortNumber output, PortNumber input) {
    return digits(plan.qos->sl2vl(port_named(topology, node, output), input));
  };
  return {map("sw-0-0-0", 2, 1), map("sw-0-0-0", 2, 4), map("sw-0-0-0", 6, 4),
          map("sw-0-0-0", 1, 6), map("host-0", 1, 0)};
}

RoutingPlan plan_with_vl_codes(const TorusRig& rig, unsigned switches, unsigned adapters) {
  Topology topology = survey(rig.blueprint);
  for (const PortIndex port : topology.port_indices()) {
    topology.port(port).info.vl_capacity = topology.node_of(port).is_switch() ? switches : adapters;
  }
  return rig.plan(make_subnet(std::move(topology)));
}

TEST(TorusVls, EndPortsAndSwitchLinksAreCountedSeparately) {
  const TorusRig rig({3, 3, 3});
  const std::string levels = "0000000011111111";
  const std::string flat = "0000000000000000";
  RoutingPlan plan = plan_with_vl_codes(rig, 4, 2);
  EXPECT_THAT(maps_of(plan), ElementsAre("0101010145454545", "2323232367676767", "0000111144445555",
                                         levels, levels));
  EXPECT_THAT(plan.routes->warnings, IsEmpty());

  plan = plan_with_vl_codes(rig, 4, 1);
  EXPECT_THAT(maps_of(plan),
              ElementsAre("0101010145454545", "2323232367676767", "0000111144445555", flat, flat));
  EXPECT_THAT(plan.routes->warnings,
              ElementsAre(StartsWith("a second QoS level needs 2 data VLs on links to end ports")));
}

TEST(TorusVls, EachShortageIsNamed) {
  const TorusRig rig({3, 3, 3});
  const auto level = StartsWith("a second QoS level needs 8 data VLs on links between switches");
  const auto detour = StartsWith("surviving a failed switch needs 4");
  RoutingPlan plan = plan_with_vl_codes(rig, 3, 4);
  EXPECT_EQ(maps_of(plan)[1], "2323232323232323");
  EXPECT_THAT(plan.routes->warnings, ElementsAre(level));
  plan = plan_with_vl_codes(rig, 2, 4);
  EXPECT_EQ(maps_of(plan)[1], "0101010101010101");
  EXPECT_THAT(plan.routes->warnings, ElementsAre(detour, level));
  plan = plan_with_vl_codes(rig, 1, 4);
  EXPECT_THAT(maps_of(plan), Each("0000000000000000"));
  EXPECT_THAT(plan.routes->warnings, ElementsAre(StartsWith("freedom from credit loops needs 2"),
                                                 detour, level, HasSubstr("end ports")));
}

TEST(TorusVls, AShortageThatClosesALoopIsRefused) {
  TorusRig rig({5, 5, 1});
  EXPECT_THAT(verdict_of(plan_with_vl_codes(rig, 1, 1)), StartsWith("freedom from credit loops"));
  rig.fail({2, 2, 0});
  EXPECT_THAT(verdict_of(plan_with_vl_codes(rig, 2, 2)),
              AllOf(StartsWith("surviving a failed switch"), HasSubstr("the switch at (2,2,0)")));
}

TEST(TorusVls, PortsThatFaceAdaptersKeepVl0AndVl4) {
  TorusRig rig({3, 3, 1});
  const auto entry = [](std::uint8_t vl, std::uint8_t weight) {
    return VlArbEntry{Vl{vl}, weight};
  };
  const VlArbTable configured{entry(1, 11), entry(4, 20), entry(2, 12), entry(0, 10), entry(4, 21),
                              entry(5, 1),  entry(6, 1),  entry(7, 1),  entry(0, 99)};
  rig.qos.classes[raw(PortClass::switch_external)].vlarb_low = configured;
  const RoutingPlan plan = rig.plan();
  const auto low = [&](PortNumber port) {
    return plan.qos->arbitration(port_named(plan.routes->graph->topology(), "sw-0-0-0", port))->low;
  };
  EXPECT_EQ(low(1), (VlArbTable{entry(1, 20), entry(0, 10), entry(1, 21)}));
  EXPECT_EQ(low(2)[1], entry(4, 20));
}

TEST(TorusVls, OverriddenAndUnfairKeysAreNamed) {
  TorusRig rig({3, 3, 1});
  auto& adapters = rig.qos.classes[raw(PortClass::adapter)];
  adapters.vlarb_low = VlArbTable{VlArbEntry{Vl{0}, 1}, VlArbEntry{Vl{1}, 200}};
  EXPECT_THAT(rig.plan().routes->warnings, IsEmpty());
  adapters.sl2vl = rig.qos.common.sl2vl = Sl2VlMap{};
  rig.qos.classes[raw(PortClass::switch_external)].vlarb_low->at(6).weight = 1;
  EXPECT_THAT(rig.plan().routes->warnings,
              ElementsAre(StartsWith("qos_sl2vl is overridden"), StartsWith("qos_ca_sl2vl is"),
                          StartsWith("qos_swe_vlarb_low is uneven")));
  rig.qos = {.enabled = true};
  EXPECT_THAT(rig.plan().routes->warnings,
              ElementsAre(ContainsRegex("default vlarb_low.*qos_ca_vlarb_low, gives weight"),
                          ContainsRegex("default vlarb_high.*uneven"),
                          ContainsRegex("default vlarb_low.*uneven")));
}

/// The links of the tree that joins these switches, as `xy-xy`.
std::set<std::string> tree_of(const TorusRig& rig, const std::vector<Point>& points) {
  const auto routes = rig.plan().routes;
  const SwitchGraph& graph = *routes->graph;
  std::vector<SwitchIndex> members;
  members.reserve(points.size());
  for (const Point& point : points) members.push_back(switch_at(rig, graph, point));
  const auto name = [&](SwitchIndex at) {
    const Point point = rig.grid().point(rig.cell_of(graph.node(at)));
    return fmt::format("{}{}", point[0], point[1]);
  };
  std::set<std::string> names;
  const MulticastLinks links = *routes->hooks->multicast_tree(members);
  for (const std::uint32_t index : links) {
    names.insert(name(graph.links()[index].from) + '-' + name(graph.links()[index].to));
  }
  return names;
}

TEST(TorusMulticast, AGroupUsesTheLeastPartOfOneTree) {
  TorusRig rig({6, 5, 1});
  EXPECT_THAT(tree_of(rig, {{2, 0, 0}, {3, 3, 0}}),
              ElementsAre("21-20", "22-21", "32-22", "32-33"));
  EXPECT_THAT(tree_of(rig, {{0, 0, 0}, {0, 1, 0}}), ElementsAre("01-00"));
  EXPECT_THAT(tree_of(rig, {{0, 0, 0}}), IsEmpty());
  rig.cut({2, 2, 0}, 0);
  EXPECT_THAT(tree_of(rig, {{2, 2, 0}, {3, 2, 0}}),
              ElementsAre("02-12", "12-22", "32-42", "42-52", "52-02"));
}

TEST(TorusMulticast, ATreeAlongTheRingOfAFailedSwitchWouldCloseALoop) {
  TorusRig rig({6, 5, 1});
  rig.fail({3, 2, 0});
  const RoutingPlan plan = rig.plan();
  EXPECT_EQ(rig.judge(plan), "");

  // The tree that OpenSM's manual draws for this fabric: row 1, and every column from there.
  const SwitchGraph& graph = *plan.routes->graph;
  MulticastLinks drawn;
  for (const auto& link : graph.links()) {
    const Point from = rig.grid().point(rig.cell_of(graph.node(link.from)));
    const Point to = rig.grid().point(rig.cell_of(graph.node(link.to)));
    const bool is_in_row = from[1] == 1 && to[0] == from[0] + 1;
    const bool is_in_column = to[1] == from[1] + 1 || (from == Point{3, 4, 0} && to[1] == 0);
    if (is_in_row || is_in_column) drawn.push_back(graph.index_of(link));
  }
  const auto switches = graph.switches();
  const std::vector<SwitchIndex> all(switches.begin(), switches.end());
  ASSERT_EQ(drawn.size() + 1, all.size());
  EXPECT_FALSE(DependencyGraph(plan.proof->dependencies()).try_add_tree(drawn, all, Sl{0}));
}

}  // namespace
}  // namespace weft::testing
