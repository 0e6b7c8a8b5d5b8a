#include <gtest/gtest.h>

#include <random>
#include <set>

#include "core/fabric/discovery/changes.hpp"
#include "core/fabric/discovery/naming.hpp"
#include "core/stages/addressing/lid_assignment.hpp"
#include "core/stages/routing/change_proof.hpp"
#include "core/stages/routing/engines.hpp"
#include "core/stages/routing/install/absent_hosts.hpp"
#include "core/stages/routing/install/installed_routes.hpp"
#include "core/stages/routing/install/kept_sls.hpp"
#include "core/stages/routing/install/lft_writer.hpp"
#include "core/stages/routing/torus/engine.hpp"
#include "core/sweep/plan/dry_run.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft {
namespace {

/// WEFT_SEEDS asks for a longer run.
unsigned seed_count(unsigned usual) {
  const char* asked = std::getenv("WEFT_SEEDS");
  return asked == nullptr ? usual : std::stoul(asked);
}

/// A fabric whose cables, hosts and switches go and come back.
class ChangingFabric {
 public:
  ChangingFabric(const std::string& shape, unsigned seed, std::uint8_t lmc = 0)
      : random_(seed), whole_(survey(testing::blueprint_of(shape))), addresses_{.lmc = lmc} {
    for (const PortIndex port : whole_.port_indices()) {
      if (whole_.port(port).seen) whole_.port(port).info.state = PortState::active;
    }
    survey_again();
  }

  const std::shared_ptr<const Subnet>& subnet() const { return subnet_; }
  /// Takes out the cable of a port of the whole fabric.
  void pull(PortIndex port) {
    faults_.push_back({port});
    survey_again();
  }

  void change(bool fails_switches = true) {
    const Topology& whole = whole_;
    if (!faults_.empty() && random_() % 5 < faults_.size()) {
      faults_.erase(faults_.begin() + random_() % faults_.size());
      return survey_again();
    }
    const NodeIndex own = whole.port(whole.port(whole.sm_port()).peer).node;
    PortIndex port = whole.sm_port();
    while (whole.port(port).peer == no_port || port == whole.sm_port() ||
           whole.port(port).peer == whole.sm_port())
      port = random_() % whole.ports().size();
    if (!fails_switches || random_() % 6 != 0 || whole.port(port).node == own) return pull(port);
    const auto ports = whole.node_of(port).ports();
    faults_.emplace_back(ports.begin(), ports.end());
    survey_again();
  }

 private:
  void survey_again() {
    std::vector<PortIndex> cut;
    for (const auto& fault : faults_) cut.insert(cut.end(), fault.begin(), fault.end());
    const auto topology = without_cables(whole_, cut);
    EXPECT_TRUE(
        std::ranges::equal(parameters_.decide(*topology, 5), decide_port_parameters(*topology, 5)));
    LidBook book = book_;
    const LidMap in_full = assign_lids(*topology, addresses_, LidPrecedence::book, book).lids;
    LidMap lids =
        assign_lids(*topology, addresses_, LidPrecedence::book, book_, subnet_.get()).lids;
    EXPECT_EQ(book, book_);
    for (const PortIndex port : topology->port_indices())
      ASSERT_EQ(lids.of(port), in_full.of(port));
    subnet_ = std::make_shared<const Subnet>(
        Subnet{topology, std::move(lids), decide_port_parameters(*topology, 5)});
  }

  std::mt19937 random_;
  Topology whole_;
  AddressSettings addresses_;
  LidBook book_;
  PortParameterCache parameters_;
  std::vector<std::vector<PortIndex>> faults_;
  std::shared_ptr<const Subnet> subnet_;
};

/// The same topology, sharing nothing with it.
Topology unrelated_copy(const Topology& topology) {
  Topology copy = topology;
  for (const NodeIndex node : copy.node_indices()) copy.node(node).alias.clear();
  return copy;
}

TEST(Incremental, SnapshotsShareWhatIsUnchangedAndDifferAsUnrelatedOnesDo) {
  ChangingFabric fabric("ft3:8", 1);
  const auto first = fabric.subnet()->topology;
  const PortIndex uplink = first->nodes().back().ports().back();
  const auto second = without_cables(*first, {&uplink, 1});
  const auto is_shared = [&](PortIndex port) { return &first->port(port) == &second->port(port); };
  EXPECT_GT(std::ranges::count_if(first->port_indices(), is_shared),
            std::ssize(first->ports()) * 3 / 4);
  EXPECT_NE(first->port(uplink).peer, no_port);

  for (unsigned event = 0; event < seed_count(60); ++event) {
    const auto before = fabric.subnet()->topology;
    fabric.change();
    const Topology& after = *fabric.subnet()->topology;
    const Topology unrelated = unrelated_copy(after);
    const auto lists = [&](const Topology& topology) {
      const TopologyChanges found = compare(*before, topology);
      const TopologyDifference difference(before->revisions(), topology);
      return std::vector{found.lost_links, found.found_links, found.lost_nodes, found.found_nodes,
                         changed_ports(*before, topology, difference)};
    };
    ASSERT_EQ(lists(after), lists(unrelated)) << event;
    ASSERT_EQ(same_state(*before, after), same_state(*before, unrelated)) << event;
  }
}

void expect_same_proof(const Proof& proof, const Proof& oracle) {
  EXPECT_EQ(proof.failure(), oracle.failure());
  EXPECT_EQ(proof.warnings(), oracle.warnings());
  EXPECT_TRUE(proof.counts() == oracle.counts());
  EXPECT_TRUE(proof.dependencies().next_vls() == oracle.dependencies().next_vls());
}

TEST(Incremental, ANodeThatGetsItsNameIsTheOnlyOneToChange) {
  const auto found = std::make_shared<const Topology>(survey(testing::blueprint_of("ft2:4")));
  const auto named = with_names(found, {{found->node(3).guid(), "gpu-3"}});
  EXPECT_EQ(named->node(3).label(), "gpu-3");
  const TopologyDifference difference(found->revisions(), *named);
  EXPECT_TRUE(std::ranges::equal(difference.edited(), std::array{NodeIndex{3}}));
}

TEST(Incremental, OnOneVlTheRepairAndItsProofEqualTheFullOnes) {
  const std::array shapes{"ft3:4", "ft2:6", "ft3:6", "torus:3x4,hosts=2",
                          "random:12,degree=4,hosts=2"};
  const std::array engines{"auto", "updn", "nue"};
  unsigned incremental = 0;
  unsigned with_absent = 0;
  unsigned with_same_proof = 0;
  for (unsigned seed = 0; seed < seed_count(45); ++seed) {
    ChangingFabric fabric(shapes[seed % 5], seed, seed % 2);
    const RoutingSettings settings{.engines = {*find_engine(engines[seed % 3])}};
    InstalledRoutes installed;
    RoutingPlan plan = installed.decide({fabric.subnet(), settings, {}, {}}).plan;
    for (unsigned event = 0; event < 16; ++event) {
      SCOPED_TRACE(fmt::format("seed {}, event {}", seed, event));
      const auto before = fabric.subnet();
      fabric.change();
      const Routes& old = *plan.routes;
      const SubnetView settled{.subnet = before, .routes = plan.routes, .qos = plan.qos};
      const auto graph = graph_after(
          *old.graph,
          SwitchGraph(fabric.subnet(), old.graph.get(), select_changed(*before, *fabric.subnet())));
      if (const auto repair = repair_changes(graph, old, *plan.proof)) {
        with_same_proof += &repair->proof.dependencies() == &plan.proof->dependencies() ? 1 : 0;
        const auto full = repair_routes(graph, [&](Guid guid) {
          const SwitchIndex at = find_switch(*old.graph, guid);
          return at == no_switch ? std::span<const PortNumber>() : old.tables.row(at);
        });
        ASSERT_TRUE(full);
        ASSERT_TRUE(repair->routes.tables == full->routes.tables);
        EXPECT_EQ(repair->moved, full->moved);
        ++incremental;
        with_absent += graph->absent().empty() ? 0 : 1;
      }
      plan = installed.decide({fabric.subnet(), settings, {}, {}, 0, event % 3 == 2, {}, &settled})
                 .plan;
      ASSERT_TRUE(plan.routed());
      expect_same_proof(*plan.proof, prove_on_one_vl(*plan.routes));
    }
  }
  EXPECT_GT(incremental, seed_count(45) * 8);
  EXPECT_GT(with_absent, seed_count(45) * 2);
  EXPECT_GT(with_same_proof, seed_count(45));
}

/// Whether a proof has every dependency that the full proof finds.
bool covers(const Proof& proof, const Proof& oracle, const SwitchGraph& graph) {
  const unsigned vl_count = oracle.dependencies().vls().vl_count();
  // What holds on one VL holds with any maps.
  if (proof.dependencies().vls().vl_count() != vl_count) return proof.counts().has_value();
  for (const auto& in : graph.links()) {
    for (unsigned vl = 0; vl < vl_count; ++vl) {
      if (!std::ranges::equal(proof.dependencies().next_vls().row(in, vl),
                              oracle.dependencies().next_vls().row(in, vl),
                              [](unsigned has, unsigned needs) { return (needs & ~has) == 0; }))
        return false;
    }
  }
  return true;
}

TEST(Incremental, WithVlsTheProofHasTheFullOnesVerdictAndAllItsDependencies) {
  const std::array<std::pair<const char*, const char*>, 5> cases{
      {{"random:16,degree=4,hosts=2", "dfsssp"},
       {"random:16,degree=4,hosts=2", "lash"},
       {"dragonfly:3,hosts=2", "nue"},
       {"torus:5x5,hosts=2", "auto"},
       {"torus:5x3x4,hosts=2", "auto"}}};
  const QosSettings qos{.enabled = true};
  unsigned torus_proofs = 0;
  unsigned layered_repairs = 0;
  for (unsigned seed = 0; seed < seed_count(15); ++seed) {
    const auto [shape, engine] = cases[seed % 5];
    ChangingFabric fabric(shape, seed);
    const RoutingSettings settings{.engines = {*find_engine(engine)}, .nue_max_num_vls = 3};
    InstalledRoutes installed;
    const RoutingPlan first = installed.decide({fabric.subnet(), settings, qos, {}}).plan;
    for (unsigned event = 0; event < 12; ++event) {
      SCOPED_TRACE(fmt::format("seed {}, event {}", seed, event));
      fabric.change();
      const RouteDecision decision =
          installed.decide({fabric.subnet(), settings, qos, {}, 0, event % 3 == 2});
      ASSERT_TRUE(decision.plan.routed());
      const Routes& routes = *decision.plan.routes;
      const Proof oracle = prove(routes, *decision.plan.qos);
      ASSERT_EQ(oracle.failure(), "");
      if (!decision.plan.proof->flawless()) continue;
      ASSERT_TRUE(oracle.flawless());
      EXPECT_TRUE(covers(*decision.plan.proof, oracle, *routes.graph));
      layered_repairs += routes.hooks->shapes_path_sl() && decision.origin != RouteOrigin::computed;
      if (!same_torus_sls(*first.routes, routes)) continue;
      const RoutingResult afresh =
          route_torus_as({routes.graph, settings, qos}, *torus_config_of(routes));
      EXPECT_TRUE(std::get<Routes>(afresh).tables == routes.tables);
      torus_proofs +=
          prove_changes(*first.routes, *first.proof, routes, *decision.plan.qos) ? 1 : 0;
    }
  }
  EXPECT_GT(torus_proofs, seed_count(15));
  EXPECT_GT(layered_repairs, seed_count(15));
}

/// Their return changes no route, so nothing would be proven then.
TEST(Incremental, WithVlsARepairProvesTheSlsOfSwitchesWhoseHostsAreAway) {
  const std::array engines{"dfsssp", "lash"};
  const QosSettings qos{.enabled = true};
  unsigned repairs = 0;
  for (unsigned seed = 0; seed < seed_count(12); ++seed) {
    SCOPED_TRACE(seed);
    ChangingFabric fabric("random:16,degree=4,hosts=2", seed);
    const RoutingSettings settings{.engines = {*find_engine(engines[seed % 2])}};
    InstalledRoutes installed;
    const RoutingPlan first = installed.decide({fabric.subnet(), settings, qos, {}}).plan;
    const SwitchGraph& whole = *first.routes->graph;
    const SwitchIndex own = whole.home_of(whole.topology().sm_port());
    for (const SwitchGraph::Endpoint& each : whole.endpoints()) {
      if (each.is_host() && each.home % 2 != own % 2) fabric.pull(each.end_port);
    }
    std::mt19937 random(seed);
    for (unsigned event = 0; event < 3; ++event) {
      const SwitchGraph::Link& cable = whole.links()[random() % whole.links().size()];
      fabric.pull(whole.node(cable.from).port(cable.port));
      const RouteDecision decision = installed.decide({fabric.subnet(), settings, qos, {}});
      ASSERT_TRUE(decision.plan.routed());
      if (decision.origin != RouteOrigin::repaired || !decision.plan.proof->flawless()) continue;
      const Routes& routes = *decision.plan.routes;
      const Proof oracle = prove(routes, *decision.plan.qos);
      ASSERT_TRUE(oracle.flawless());
      EXPECT_TRUE(covers(*decision.plan.proof, oracle, *routes.graph));
      ++repairs;
    }
  }
  EXPECT_GT(repairs, 0U);
}

TEST(Incremental, SlsAreKnownToBeTheSameOnlyIfTheyHaveOneOrigin) {
  const QosSettings qos{.enabled = true};
  const auto subnet = ChangingFabric("torus:5x5,hosts=1", 1).subnet();
  const auto origin = plan_routes(subnet, {}, qos).routes;
  const auto other = plan_routes(subnet, {}, qos).routes;
  Routes kept = *origin;
  EXPECT_TRUE(has_sls_of(kept, *origin));
  EXPECT_FALSE(has_sls_of(kept, *other));
  kept.hooks = keeping_sls_of(origin, origin->graph, origin->hooks);
  EXPECT_TRUE(has_sls_of(kept, *origin));
  EXPECT_FALSE(has_sls_of(kept, *other));
}

TEST(Incremental, TheProofOfChangesPassesNothingThatTheFullOneFaults) {
  const QosSettings qos{.enabled = true};
  const RoutingPlan plan = plan_routes(ChangingFabric("torus:5x5,hosts=1", 1).subnet(), {}, qos);
  ASSERT_NE(torus_config_of(*plan.routes), nullptr);
  const SwitchGraph& graph = *plan.routes->graph;
  std::array<unsigned, 2> verdicts{};
  for (unsigned seed = 0; seed < seed_count(400); ++seed) {
    std::mt19937 random(seed);
    Routes routes = *plan.routes;
    for (unsigned edits = 1 + seed % 4; edits > 0; --edits) {
      routes.tables.set(random() % graph.size(), Lid{1} + random() % raw(routes.tables.top()),
                        random() % 7);
    }
    const Proof oracle = prove(routes, *plan.qos);
    const auto proof = prove_changes(*plan.routes, *plan.proof, routes, *plan.qos);
    ++verdicts[proof ? 1 : 0];
    EXPECT_TRUE(!proof || (oracle.flawless() && covers(*proof, oracle, graph))) << seed;
  }
  EXPECT_GT(std::ranges::min(verdicts), seed_count(400) / 40);
}

/// The switch and block of each Set that takes the shadow table to the routes, in order.
std::vector<std::pair<SwitchIndex, std::uint32_t>> sets_for(const RoutingPlan& plan,
                                                            ShadowLfts& shadow) {
  const SwitchGraph& graph = *plan.routes->graph;
  shadow.follow(graph.topology(), plan.routes->tables.top(), 1);
  LftWriter job(plan.routes, shadow);
  std::vector<std::pair<SwitchIndex, std::uint32_t>> sets;
  std::vector<SmpRequest> wire;
  for (job.produce(wire, 64); !wire.empty(); job.produce(wire, 64)) {
    for (const SmpRequest& set : std::exchange(wire, {})) {
      sets.emplace_back(find_switch(graph, set.node), set.smp.modifier);
      job.absorb({set.tag, SmpOutcome::ok, 0, set.smp});
    }
  }
  return sets;
}

TEST(Incremental, BlocksThatRestoreTrafficGoBeforeThoseThatOnlyMoveIt) {
  ChangingFabric fabric("ft3:8", 1);
  InstalledRoutes installed;
  ShadowLfts shadow;
  const RoutingPlan before = installed.decide({fabric.subnet(), {}, {}, {}}).plan;
  sets_for(before, shadow);
  const SwitchGraph& whole = *before.routes->graph;
  const auto& cable = whole.links(whole.endpoints().back().home).back();
  fabric.pull(whole.node(cable.from).port(cable.port));
  RoutingPlan after = installed.decide({fabric.subnet(), {}, {}, {}}).plan;

  // Every switch also loses its route to some other switch, which no host misses.
  const SwitchGraph& graph = *after.routes->graph;
  Routes routes = *after.routes;
  for (const SwitchIndex at : graph.switches())
    routes.tables.set(at, graph.endpoints(0).front().lids.base, no_route);
  after.routes = std::make_shared<const Routes>(routes);
  std::vector<bool> restores;
  std::set<std::pair<SwitchIndex, std::uint32_t>> written;
  for (const auto& [at, block] : sets_for(after, shadow)) {
    const auto is_mended = [&, at = at](const SwitchGraph::Endpoint& host) {
      return routes.tables.port(at, host.lids.base) !=
             before.routes->tables.port(at, host.lids.base);
    };
    const auto is_in_block = [block = block](const SwitchGraph::Endpoint& each) {
      return each.is_host() && raw(each.lids.base) / sizeof(LftBlock) == block;
    };
    // A block is written again for the entries that had to wait.
    if (!written.emplace(at, block).second) continue;
    restores.push_back(
        std::ranges::any_of(graph.endpoints() | std::views::filter(is_in_block), is_mended));
  }
  EXPECT_TRUE(restores.front());
  EXPECT_FALSE(restores.back());
  EXPECT_TRUE(std::ranges::is_partitioned(restores, std::identity()));
}

}  // namespace
}  // namespace weft
