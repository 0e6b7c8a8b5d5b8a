// Routes fitted to jobs, judged by walking the tables and by the full proof.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <numeric>

#include "core/stages/routing/engines.hpp"
#include "core/stages/routing/jobs/job_file.hpp"
#include "core/stages/routing/jobs/job_flows.hpp"
#include "core/stages/routing/quality.hpp"
#include "tests/support/job_traffic.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft::testing {
namespace {

using ::testing::HasSubstr;

RoutingPlan plain_plan(const Blueprint& fabric, std::string_view engine = "auto",
                       bool qos = false) {
  const RoutingSettings settings{.engines = {find_engine(engine).value()}, .no_fallback = true};
  return plan_routes(make_subnet(activated(survey(fabric))), settings, {.enabled = qos});
}

/// Jobs that share out the first of the servers.
ComputeJobs rings_of(std::span<const ComputeJob::Server> servers, std::size_t count,
                     std::size_t size) {
  ComputeJobs jobs;
  for (std::size_t at = 0; at < count; ++at) {
    const auto own = servers.subspan(at * size, size);
    jobs.push_back({.name = fmt::format("ring{}", at), .servers = {own.begin(), own.end()}});
  }
  return jobs;
}

/// The links of each flow of a job, by the tables.
std::vector<std::vector<std::uint32_t>> paths_of(const ComputeJob& job, const Routes& routes) {
  std::vector<std::vector<std::uint32_t>> paths;
  for (const auto& [ports, pairs] : traffic_by_rail(job)) {
    for (const auto& [from, to] : pairs) {
      EXPECT_TRUE(follow_route(routes, find_endpoint(*routes.graph, ports[from])->home,
                               *find_endpoint(*routes.graph, ports[to]), paths.emplace_back()));
    }
  }
  return paths;
}

unsigned most_flows_on_a_link(const ComputeJobs& jobs, const Routes& routes) {
  std::vector<unsigned> flows(routes.graph->links().size());
  for (const ComputeJob& job : jobs) {
    for (const auto& path : paths_of(job, routes)) {
      for (const std::uint32_t link : path) ++flows[link];
    }
  }
  return std::ranges::max(flows);
}

/// The LIDs whose entry differs on some switch.
std::set<Lid> moved_lids(const Routes& a, const Routes& b) {
  std::set<Lid> lids;
  for (const SwitchIndex at : a.graph->switches()) {
    for (const auto& endpoint : a.graph->endpoints()) {
      const Lid lid = endpoint.lids.base;
      if (a.tables.port(at, lid) != b.tables.port(at, lid)) lids.insert(lid);
    }
  }
  return lids;
}

TEST(Fitting, RingsThatFillAFullTreeShareNoLink) {
  for (const char* shape : {"ft2:8", "ft2:24", "ft3:4", "ft3:8", "ft3:12"}) {
    const RoutingPlan plain = plain_plan(blueprint_of(shape));
    for (unsigned seed = 1; seed <= 4; ++seed) {
      const auto servers = scattered_servers(plain.routes->graph->subnet(), seed);
      FittedJobs jobs(rings_of(servers, seed, servers.size() / seed));
      const RoutingPlan fitted = steered(jobs, plain);
      EXPECT_EQ(most_flows_on_a_link(jobs.all(), *fitted.routes), 1U) << shape << " " << seed;
      EXPECT_TRUE(prove_on_one_vl(*fitted.routes).flawless());
    }
  }
}

TEST(Fitting, RingsThatComeOneByOneShareNoLinkAndMoveOnlyTheirOwnRoutes) {
  for (const char* shape : {"ft2:16", "ft2:36", "ft3:12"}) {
    const RoutingPlan plain = plain_plan(blueprint_of(shape));
    const SwitchGraph& graph = *plain.routes->graph;
    for (unsigned seed = 1; seed <= 3; ++seed) {
      const auto servers = scattered_servers(graph.subnet(), seed);
      FittedJobs jobs;
      RoutingPlan before = plain;
      for (const ComputeJob& job : rings_of(servers, 3, servers.size() / 8)) {
        jobs.add(job);
        const RoutingPlan after = steered(jobs, plain);
        for (const Lid lid : moved_lids(*before.routes, *after.routes)) {
          const Guid owner = graph.topology().port(graph.subnet().lids.owner(lid)).guid;
          EXPECT_THAT(job.servers, ::testing::Contains(ComputeJob::Server{owner}));
        }
        before = after;
      }
      EXPECT_EQ(most_flows_on_a_link(jobs.all(), *before.routes), 1U) << shape << " " << seed;
      EXPECT_GT(most_flows_on_a_link(jobs.all(), *plain.routes), 1U);
    }
  }
}

TEST(Fitting, AJobOnTheHostsOfAnotherLeavesItsPathsAlone) {
  const RoutingPlan plain = plain_plan(blueprint_of("ft3:8"));
  const Subnet& subnet = plain.routes->graph->subnet();
  FittedJobs jobs(rings_of(scattered_servers(subnet, 1), 1, 100));
  const auto paths = paths_of(jobs.all()[0], *steered(jobs, plain).routes);
  for (const JobPattern pattern : {JobPattern::ring, JobPattern::tree, JobPattern::all_to_all}) {
    jobs.add(
        {std::string(to_string(pattern)), pattern, scattered_servers(subnet, 2 + raw(pattern))});
    const RoutingPlan fitted = steered(jobs, plain);
    EXPECT_EQ(paths_of(jobs.all()[0], *fitted.routes), paths);
    EXPECT_TRUE(prove_on_one_vl(*fitted.routes).flawless());
  }
}

TEST(Fitting, EveryPatternOnEveryKindOfFabricIsProvenAndNoSlower) {
  constexpr std::array shapes{"ft3:6", "ft2:8", "torus:3x4", "dragonfly:2", "random:14,degree=4"};
  constexpr std::array engines{"auto", "updn", "nue"};
  unsigned gains = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    Blueprint fabric =
        blueprint_of(fmt::format("{},remove=0.{:02},seed={}", shapes[seed % 5], seed % 13, seed));
    slow_down(fabric, seed % 7 * 0.03, seed);
    const RoutingPlan plain = plain_plan(fabric, engines[seed % 3]);
    ComputeJob job{"job", JobPattern(seed % 4),
                   scattered_servers(plain.routes->graph->subnet(), seed)};
    for (std::uint32_t at = 2; job.pattern == JobPattern::pairs && at < job.servers.size(); ++at)
      job.pairs.insert(job.pairs.end(), {{at, at - 1}, {at, at - 2}});
    FittedJobs jobs({job});
    const RoutingPlan fitted = steered(jobs, plain);
    const Proof proof = prove_on_one_vl(*fitted.routes);
    EXPECT_TRUE(proof.holds()) << seed;
    EXPECT_EQ(proof.flawless(), plain.proof->flawless()) << seed;
    EXPECT_NE(jobs.all()[0].fitted_to, 0U) << seed;
    const JobSpeed speed = jobs.speeds()[0];
    EXPECT_GE(speed.fitted, speed.plain - 1e-6) << seed;
    gains += speed.fitted > 1.1 * speed.plain ? 1 : 0;

    FittedJobs again({job});
    EXPECT_EQ(steered(again, plain).routes->tables, fitted.routes->tables) << seed;
    Diagnostics diagnostics;
    EXPECT_EQ(parse_jobs(SourceText("weft-jobs", format_jobs(jobs.all())), diagnostics),
              jobs.all());
  }
  EXPECT_GE(gains, 20U);
}

TEST(Fitting, RoutesThatRestOnSlsAreLeftAsTheyAre) {
  const RoutingPlan plain = plain_plan(blueprint_of("torus:5x5,hosts=1"), "dfsssp", true);
  FittedJobs jobs(rings_of(scattered_servers(plain.routes->graph->subnet(), 1), 1, 20));
  EXPECT_EQ(steered(jobs, plain).routes, plain.routes);
  EXPECT_THAT(jobs.refusal(), HasSubstr("dfsssp avoid credit loops by the SL"));
}

TEST(Fitting, ADamagedFileLosesOnlyTheJobsThatItSpoilsAndNeverAProof) {
  const RoutingPlan plain = plain_plan(blueprint_of("ft3:4"));
  FittedJobs jobs(rings_of(scattered_servers(plain.routes->graph->subnet(), 1), 2, 7));
  steered(jobs, plain);
  const std::string text = format_jobs(jobs.all());
  std::mt19937 random(1);
  for (unsigned round = 0; round < 300; ++round) {
    std::string damaged = text;
    const std::size_t begin = text.find("server", text.find("job ring1"));
    for (unsigned left = 3; left > 0; --left)
      damaged[begin + random() % (text.size() - begin)] = "01234 x\n"[random() % 8];
    Diagnostics diagnostics;
    FittedJobs read(parse_jobs(SourceText("weft-jobs", damaged), diagnostics));
    EXPECT_EQ(read.all().at(0), jobs.all()[0]);
    EXPECT_EQ(read.all().size() == 2, diagnostics.all().empty());
    EXPECT_TRUE(prove_on_one_vl(*steered(read, plain, round % 2 == 0).routes).flawless());
  }
}

TEST(Fitting, JobsThatShareHostsCannotPileUpWithoutBound) {
  const RoutingPlan plain = plain_plan(blueprint_of("ft3:12"));
  const SwitchGraph& graph = *plain.routes->graph;
  const auto servers = scattered_servers(graph.subnet(), 1);
  const ComputeJob ring{"ring", JobPattern::ring, servers};
  const ComputeJob all{"all", JobPattern::all_to_all, servers};
  const ComputeJob pair{"pair", JobPattern::pairs, servers, {{0, 1}}};
  const ComputeJobs rings(250'000 / servers.size(), ring);
  EXPECT_EQ(why_no_room(ring, ComputeJobs(rings.size() - 1, ring), graph), "");
  EXPECT_THAT(why_no_room(ring, rings, graph), HasSubstr("can have 250000"));
  EXPECT_THAT(why_no_room(pair, rings, graph), HasSubstr("can have 250000"));
  EXPECT_EQ(why_no_room(all, rings, graph), "");
  EXPECT_THAT(why_no_room(all, ComputeJobs(80, all), graph), HasSubstr("all-to-all jobs"));
}

TEST(Patterns, TheTwoTreesReachEveryServerAndLoadNoneWithMoreThanFourPeers) {
  for (std::uint32_t count = 2; count < 70; ++count) {
    const ComputeJob job{"tree", JobPattern::tree, std::vector(count, ComputeJob::Server{Guid{1}})};
    const std::vector<JobPair> pairs = traffic_by_rail(job).at(0).pairs;
    EXPECT_EQ(pairs.size(), 4 * (count - 1));
    std::set<std::uint32_t> reached{0};
    for (unsigned depth = 0; depth < 7; ++depth) {
      for (const auto& [from, to] : pairs) {
        if (reached.contains(from)) reached.insert(to);
      }
    }
    EXPECT_EQ(reached.size(), count);
    for (const std::uint32_t at : reached)
      EXPECT_LE(std::ranges::count(pairs, at, &JobPair::first), 4);
  }
}

TEST(Throughput, ARingReachesItsBoundOnWornAndPublishedTrees) {
  std::vector<std::string> fabrics{"ft3:12,remove=0.04", "../shared/fabrics/ndr-582.topo"};
  if (!std::filesystem::exists(fabrics.back())) fabrics.pop_back();
  for (const std::string& fabric : fabrics) {
    Installed site(sim::Fabric(blueprint_of(fabric)), {});
    const auto plain = measure_ring(site, 1, false);
    const auto fitted = measure_ring(site, 1, true);
    // A flow takes one path, so a cut that is short of links has two on one of them.
    const double rate = fitted.at("line_rate");
    EXPECT_NEAR(fitted.at("ring"), rate / std::ceil(rate / fitted.at("ring_bound")), 0.01);
    EXPECT_GT(fitted.at("ring"), plain.at("ring")) << fabric;
  }
}

TEST(Throughput, OtherHostsLoseLittleToARingOverHalfOfAWornTree) {
  Installed site(sim::Fabric(blueprint_of("ft3:16,remove=0.04")), {});
  double plain = 0;
  double fitted = 0;
  for (unsigned seed = 0; seed < 5; ++seed) {
    plain += measure_ring(site, seed, false).at("others");
    fitted += measure_ring(site, seed, true).at("others");
  }
  EXPECT_GT(fitted, 0.97 * plain);
}

TEST(Capacity, EveryBalancingEngineSparesASlowLink) {
  Blueprint fabric = blueprint_of("ft2:12");
  slow_down(fabric, 0.05, 1);
  for (const char* engine : {"ftree", "updn", "dnup", "minhop", "sssp", "dfsssp", "nue"}) {
    const RoutingPlan plan = plain_plan(fabric, engine);
    const SwitchGraph& graph = *plan.routes->graph;
    const auto loads = measure_quality(*plan.routes, 0).routes_by_link;
    const double mean = std::accumulate(loads.begin(), loads.end(), 0.0) / loads.size();
    for (std::uint32_t link = 0; link < loads.size(); ++link) {
      if (graph.cost(link) > SwitchGraph::least_cost) {
        EXPECT_LE(loads[link], mean / 3) << engine;
      }
    }
  }
}

TEST(Capacity, TheBandwidthCountsRates) {
  Blueprint fabric = blueprint_of("ft2:4,hosts=1");
  EXPECT_EQ(effective_bisection_bandwidth(*plain_plan(fabric).routes), 1);
  slow_down(fabric, 1, 1);
  EXPECT_EQ(effective_bisection_bandwidth(*plain_plan(fabric).routes), 0.25);
}

TEST(Capacity, AggregationNodesAndManagementHostsMoveNoComputeRoute) {
  const Blueprint bare = blueprint_of("ft2:12");
  Blueprint fabric = bare;
  for (NodeIndex at = 0; at < bare.nodes.size(); ++at) {
    if (bare.nodes[at].type != NodeType::switch_node) continue;
    const bool is_manager = bare.nodes[at].description == "spine-1";
    const Guid guid{0xa000'0000 + 0x100 * at};
    fabric.nodes.push_back({.name = fmt::format("extra-{}", at),
                            .guid = guid,
                            .vendor_id = 0x2c9,
                            .device_id = std::uint16_t(is_manager ? 0x1021 : 0xcf09)});
    fabric.connect(at, fabric.nodes[at].ports.size(), fabric.nodes.size() - 1, 1);
    fabric.nodes.back().ports[1].guid = Guid{raw(guid) + 1};
  }
  const RoutingPlan plan = plain_plan(fabric, "ftree");
  const SwitchGraph& graph = *plan.routes->graph;
  // In a full tree each link down to a leaf serves one compute host.
  const SwitchIndex from = graph.switch_of(node_named(graph.topology(), "leaf-0"));
  std::set<std::uint32_t> last_links;
  std::size_t hosts = 0;
  for (const auto& to : graph.endpoints()) {
    std::vector<std::uint32_t> links;
    if (!graph.topology().node_of(to.end_port).description.starts_with("host") || to.home == from)
      continue;
    ASSERT_TRUE(follow_route(*plan.routes, from, to, links));
    last_links.insert(links.back());
    ++hosts;
  }
  EXPECT_EQ(last_links.size(), hosts);
}

}  // namespace
}  // namespace weft::testing
