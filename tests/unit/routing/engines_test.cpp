#include "core/stages/routing/tree/engines.hpp"

#include <gmock/gmock.h>
#include <tbb/global_control.h>

#include <filesystem>
#include <random>

#include "core/stages/routing/distances.hpp"
#include "core/stages/routing/quality.hpp"
#include "core/stages/routing/spanning_tree.hpp"
#include "tests/unit/routing/fabrics.hpp"

namespace weft::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

Lid lid_of(const Graph& graph, std::string_view name) {
  return endpoint_named(*graph, name).lids.base;
}

Guid guid_of(const Graph& graph, std::string_view name) {
  return graph->topology().port(endpoint_named(*graph, name).end_port).guid;
}

/// The most flows on one link when every host sends to the one some places further on.
unsigned worst_shift(const Graph& graph) {
  const Routes routes = route("ftree", graph);
  const auto hosts = ftree_host_order({graph, RoutingSettings{}, QosSettings{}});
  unsigned worst = 0;
  for (std::size_t shift = 1; shift < hosts.size(); ++shift) {
    std::vector<unsigned> flows(graph->links().size());
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      const auto path =
          path_of(routes, hosts[i]->home, hosts[(i + shift) % hosts.size()]->lids.base);
      for (const auto link : path.value()) worst = std::max(worst, ++flows[link]);
    }
  }
  return worst;
}

TEST(SpanningTree, ItsRoutesArriveWithoutACreditLoopOnAnyFabric) {
  for (unsigned seed = 1; seed <= 100; ++seed) {
    const auto graph = std::make_shared<const SwitchGraph>(damaged_subnet(seed));
    const Routes routes{.graph = graph, .tables = route_along_spanning_tree(*graph)};
    EXPECT_TRUE(prove_on_one_vl(routes).flawless()) << seed;
  }
}

TEST(Ftree, APerfectTreeHasNoContentionForShifts) {
  for (const char* shape : {"ft2:8", "ft3:4", "ft3:6", "ft3:8,pods=4"}) {
    Blueprint fabric = blueprint_of(shape);
    EXPECT_EQ(worst_shift(make_graph(fabric)), 1U) << shape;

    // Real GUIDs say nothing of a switch's place.
    std::mt19937_64 random(1);
    for (auto& node : fabric.nodes) node.guid = node.ports[0].guid = Guid{random()};
    EXPECT_EQ(worst_shift(make_graph(fabric)), 1U) << shape << " with random GUIDs";
  }
}

TEST(Ftree, ParallelLinksHaveNoContentionForShifts) {
  Blueprint fabric = blueprint_of("ft2:4,hosts=4");
  for (const char* leaf : {"leaf-0", "leaf-1", "leaf-2", "leaf-3"}) {
    for (const char* spine : {"spine-1", "spine-0"}) add_cable(fabric, leaf, spine);
  }
  EXPECT_EQ(worst_shift(make_graph(fabric)), 1U);
}

TEST(Ftree, RoutesATreeWithHostsOnSpinesAndUnevenUplinks) {
  Blueprint fabric = blueprint_of("ft3:8,remove=0.04");
  for (const auto& node : std::vector(fabric.nodes)) {
    if (node.type == NodeType::switch_node) add_hosts(fabric, node.description, 1);
  }
  add_hosts(fabric, "spine-1-1", 2);
  add_node(fabric, NodeType::switch_node, "storage");
  add_cable(fabric, "storage", "spine-3-2");
  add_hosts(fabric, "storage", 2);
  add_node(fabric, NodeType::switch_node, "wing");
  for (const char* core : {"core-0-0", "core-1-0", "core-2-0"}) add_cable(fabric, "wing", core);
  add_hosts(fabric, "wing", 1);
  const Graph graph = make_graph(fabric);

  const Routes routes = route("ftree", graph);
  EXPECT_TRUE(prove_on_one_vl(routes).flawless());
  EXPECT_THAT(routes.notes, ElementsAre("a tree with 3 tiers of 33, 33 and 16 switches"));
  EXPECT_THAT(routes.warnings, IsEmpty());
}

TEST(Ftree, RoutesThePublishedTrees) {
  if (!std::filesystem::exists("../shared")) GTEST_SKIP() << "../shared is absent";
  // The least bandwidth is that of OpenSM's best engine.
  for (const auto& [name, least] : {std::pair{"ndr-582", 0.74}, {"qdr-144", 0.54}}) {
    const Routes routes = route("ftree", graph_of(fmt::format("../shared/fabrics/{}.topo", name)));
    EXPECT_TRUE(prove_on_one_vl(routes).flawless()) << name;
    EXPECT_GE(effective_bisection_bandwidth(routes), least) << name;
  }
}

TEST(Ftree, AWornTreeKeepsMostOfItsBandwidth) {
  EXPECT_GE(effective_bisection_bandwidth(route("ftree", graph_of("ft3:8"))), 0.75);
  EXPECT_GE(effective_bisection_bandwidth(route("ftree", graph_of("ft3:8,remove=0.04"))), 0.70);
}

TEST(Ftree, ALeafWithOneHostUsesAllItsUplinks) {
  Blueprint fabric = blueprint_of("ft3:8,pods=3");
  for (NodeIndex host = 1; host < 4; ++host) fabric.disconnect(host, 1);
  const Graph graph = make_graph(fabric);
  const Routes routes = route("ftree", graph);
  std::set<std::string> spines;
  for (int host = 16; host < 48; ++host) {
    spines.insert(way_of(routes, "leaf-0-0", lid_of(graph, fmt::format("host-{}", host))).front());
  }
  EXPECT_EQ(spines.size(), 4U);
}

TEST(Ftree, RefusesWhatIsNoTree) {
  for (const char* shape : {"ring:8", "torus:4x4x4", "dragonfly:4", "random:40,degree=5"}) {
    EXPECT_THAT([&] { route("ftree", graph_of(shape)); },
                ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("is no tree")));
  }
}

TEST(Engines, ReachEveryLidOnDamagedFabricsOrRefuse) {
  int trees = 0;
  for (unsigned seed = 0; seed < 160; ++seed) {
    const auto graph = std::make_shared<const SwitchGraph>(damaged_subnet(seed));
    for (const std::string_view name : {"auto", "ftree", "updn", "dnup", "minhop"}) {
      SCOPED_TRACE(fmt::format("{}, seed {}", name, seed));
      const RoutingResult result =
          find_engine(name)->route({graph, RoutingSettings{}, QosSettings{}});
      if (const auto* refusal = std::get_if<Refusal>(&result)) {
        ASSERT_EQ(name, "ftree");
        EXPECT_THAT(refusal->reason, HasSubstr("is no tree"));
        continue;
      }
      trees += name == "ftree" ? 1 : 0;
      const Proof proof = prove_on_one_vl(std::get<Routes>(result));
      ASSERT_EQ(proof.between_all().missing_routes, 0U);
      ASSERT_TRUE(name == "minhop" || proof.flawless());
    }
  }
  EXPECT_GT(trees, 40);
}

TEST(Engines, GiveTheSameTablesOnOneThreadAndInAnyOrderOfDiscovery) {
  for (const char* shape : {"ft3:12,remove=0.05", "random:40,degree=5"}) {
    const Blueprint fabric = blueprint_of(shape);
    Blueprint reversed = fabric;
    std::ranges::reverse(reversed.nodes);
    for (auto& node : reversed.nodes) {
      for (auto& port : node.ports) {
        if (port.peer != no_node) port.peer = fabric.nodes.size() - 1 - port.peer;
      }
    }
    for (const char* engine : {"auto", "minhop", "updn", "dnup"}) {
      const Lfts tables = route(engine, make_graph(fabric)).tables;
      const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
      EXPECT_TRUE(tables == route(engine, make_graph(reversed)).tables) << engine << " " << shape;
    }
  }
}

TEST(Minhop, TakesOnlyShortestPaths) {
  const Graph graph = graph_of("random:20,degree=3,hosts=2", 1);
  const Routes routes = route("minhop", graph);
  const SwitchDistances distances(*graph);
  for (const SwitchIndex at : graph->switches()) {
    for (const auto& to : graph->endpoints()) {
      EXPECT_EQ(path_of(routes, at, to.lids.last())->size(), distances.between(at, to.home));
    }
  }
}

TEST(Lmc, APortsLidsTakeDifferentSpinesAndThenDifferentCores) {
  const Graph graph = graph_of("ft3:4", 2);
  for (const char* engine : {"ftree", "updn", "minhop"}) {
    const Routes routes = route(engine, graph);
    const auto way = [&](unsigned i) {
      return way_of(routes, "leaf-0-0", lid_of(graph, "host-9") + i);
    };
    EXPECT_NE(way(0)[0], way(1)[0]);
    EXPECT_EQ((std::set{way(0)[1], way(1)[1], way(2)[1], way(3)[1]}).size(), 4U);
  }
}

/// Which switch of a ring no route passes through: the one that is furthest from the root.
std::vector<std::string> never_passed(const Routes& routes) {
  const SwitchGraph& graph = *routes.graph;
  std::set<std::string> left;
  for (const SwitchIndex at : graph.switches()) left.insert(graph.node(at).description);
  for (const SwitchIndex at : graph.switches()) {
    for (const auto& to : graph.endpoints()) {
      const auto way = way_of(routes, graph.node(at).description, to.lids.base);
      for (std::size_t i = 0; i + 1 < way.size(); ++i) left.erase(way[i]);
    }
  }
  return {left.begin(), left.end()};
}

TEST(Updn, TakesItsRootsFromTheFileAndBreaksTiesByIds) {
  const Graph graph = graph_of("ring:5,hosts=1");
  for (const char* root : {"sw-1", "host-1"}) {
    RoutingFiles files{.roots = {guid_of(graph, root)}};
    EXPECT_THAT(never_passed(route("updn", graph, with_files(files))), ElementsAre("sw-4"));
    files.ids = {{guid_of(graph, "sw-4"), 1}, {guid_of(graph, "sw-3"), 2}};
    EXPECT_THAT(never_passed(route("updn", graph, with_files(files))), ElementsAre("sw-3"));
  }
  EXPECT_THAT(route("updn", graph, with_files({.roots = {Guid{7}}})).warnings,
              Contains(HasSubstr("no GUID of root_guid_file")));
}

TEST(Updn, JoinsRootsThatHaveNothingAboveThem) {
  const Graph graph = graph_of("ring:6,hosts=1");
  const auto settings = with_files({.roots = {guid_of(graph, "sw-0"), guid_of(graph, "sw-3")}});
  EXPECT_TRUE(prove_on_one_vl(route("updn", graph, settings)).flawless());
}

TEST(Dnup, RanksASwitchWithoutHostsHighest) {
  Blueprint fabric = blueprint_of("ring:6,hosts=1");
  fabric.disconnect(3, 1);
  const Routes routes = route("dnup", make_graph(fabric));
  EXPECT_TRUE(prove_on_one_vl(routes).flawless());
  EXPECT_THAT(way_of(routes, "sw-2", lid_of(routes.graph, "host-4")), ElementsAre("sw-3", "sw-4"));
}

TEST(Dnup, OrdersSwitchesOfOneRankUnlessLoopsAreAllowed) {
  const Graph graph = graph_of("random:40,degree=5");
  const Routes ordered = route("dnup", graph);
  const Routes shortest = route("dnup", graph, {.allow_credit_loops = true});
  EXPECT_TRUE(prove_on_one_vl(ordered).flawless());
  EXPECT_FALSE(prove_on_one_vl(shortest).loop_free());
  EXPECT_LT(measure_quality(shortest, 10).mean_hops(), measure_quality(ordered, 10).mean_hops());
}

/// The spine by which leaf-0 reaches each of these hosts.
std::vector<std::string> spines_to(const Routes& routes, std::initializer_list<int> hosts) {
  std::vector<std::string> spines;
  for (const int host : hosts) {
    spines.push_back(
        way_of(routes, "leaf-0", lid_of(routes.graph, fmt::format("host-{}", host)))[0]);
  }
  return spines;
}

TEST(Preferences, ListedHostsAreBalancedAmongThemselves) {
  const Graph graph = graph_of("ft2:4");
  ASSERT_THAT(spines_to(route("minhop", graph), {2, 4}), Each("spine-0"));
  const std::vector listed{guid_of(graph, "host-4"), guid_of(graph, "host-2")};
  EXPECT_THAT(spines_to(route("minhop", graph, with_files({.routing_order = listed})), {4, 2}),
              ElementsAre("spine-0", "spine-1"));
  for (const RoutingFiles& files : {RoutingFiles{.compute_nodes = listed}, {.io_nodes = listed}}) {
    EXPECT_THAT(spines_to(route("minhop", graph, with_files(files)), {2, 4}),
                ElementsAre("spine-0", "spine-1"));
  }
}

TEST(Preferences, ThePortOrderDecidesBetweenEqualLinks) {
  const Graph graph = graph_of("ft2:4");
  RoutingFiles files;
  for (const char* leaf : {"leaf-0", "leaf-1", "leaf-2", "leaf-3"}) {
    files.port_orders[guid_of(graph, leaf)] = {link_between(*graph, leaf, "spine-1").port};
  }
  EXPECT_THAT(spines_to(route("minhop", graph, with_files(files)), {2, 3}),
              ElementsAre("spine-1", "spine-0"));
}

TEST(Preferences, AHeavyPortIsAvoidedInOneDirection) {
  const Graph graph = graph_of("ft2:4");
  const PortNumber port = link_between(*graph, "leaf-0", "spine-0").port;
  const auto settings = with_files({.hop_weights = {{{guid_of(graph, "leaf-0"), port}, 255}}});
  for (const char* engine : {"minhop", "updn", "ftree"}) {
    const Routes routes = route(engine, graph, settings);
    EXPECT_THAT(spines_to(routes, {2, 3, 4, 5, 6, 7}), Each("spine-1"));
    EXPECT_NE(way_of(routes, "leaf-1", lid_of(graph, "host-0")),
              way_of(routes, "leaf-1", lid_of(graph, "host-1")));
  }
}

TEST(Preferences, AnIgnoredPortCountsNoLoad) {
  Blueprint fabric = blueprint_of("mesh:2,hosts=4");
  add_cable(fabric, "sw-0", "sw-1");
  const Graph graph = make_graph(fabric);
  const auto& link = link_between(*graph, "sw-0", "sw-1");
  const auto lids_on_link = [&](RoutingFiles files) {
    const Routes routes = route("minhop", graph, with_files(std::move(files)));
    return std::ranges::count_if(graph->endpoints(link.to), [&](const auto& to) {
      return to.is_host() && routes.tables.port(link.from, to.lids.base) == link.port;
    });
  };
  EXPECT_EQ(lids_on_link({}), 2);
  EXPECT_GT(lids_on_link({.uncounted_ports = {{guid_of(graph, "sw-0"), link.port}}}), 2);

  const auto settings = with_files({.uncounted_ports = {{guid_of(graph, "host-0"), 1}}});
  const auto order = ftree_host_order({graph, settings, QosSettings{}});
  EXPECT_EQ(order.back(), &endpoint_named(*graph, "host-0"));
}

TEST(Preferences, AThrottledLinkIsUsedOnlyIfNoOtherWill) {
  Topology topology = survey(blueprint_of("ft2:4"));
  const PortIndex port =
      port_named(topology, "leaf-0", link_between(*graph_of("ft2:4"), "leaf-0", "spine-0").port);
  for (const PortIndex end : {port, topology.port(port).peer}) {
    topology.port(end).info.width_active = link_width::x1;
  }
  const auto graph = std::make_shared<const SwitchGraph>(make_subnet(topology));
  // Balance by rate would spare the link too, and scattering turns that off.
  EXPECT_THAT(spines_to(route("ftree", graph, {.scatter_ports = 1}), {2, 3, 4, 5, 6, 7}),
              Contains("spine-0"));
  const Routes routes = route("ftree", graph, {.avoid_throttled_links = true, .scatter_ports = 1});
  EXPECT_THAT(spines_to(routes, {2, 3, 4, 5, 6, 7}), Not(Contains("spine-0")));
  EXPECT_TRUE(prove_on_one_vl(routes).flawless());
}

TEST(Preferences, ShiftingScatteringAndProfilingChangeRoutesAndKeepThemSound) {
  const Graph graph = graph_of("ft3:6");
  std::vector<Lfts> seen{route("updn", graph).tables};
  for (const RoutingSettings& settings : {RoutingSettings{.port_shifting = true},
                                          {.scatter_ports = 1},
                                          {.scatter_ports = 2},
                                          {.port_profile_switch_nodes = true}}) {
    const Routes routes = route("updn", graph, settings);
    EXPECT_TRUE(prove_on_one_vl(routes).flawless());
    EXPECT_EQ(std::ranges::count(seen, routes.tables), 0);
    seen.push_back(routes.tables);
  }
}

}  // namespace
}  // namespace weft::testing
