#include <gmock/gmock.h>

#include <random>

#include "core/stages/routing/distances.hpp"
#include "core/stages/routing/quality.hpp"
#include "tests/unit/routing/fabrics.hpp"

namespace weft::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Dependencies between (link, VL) pairs, kept in the plainest way.
struct PlainGraph {
  using Channel = std::pair<std::uint32_t, Vl>;
  std::set<std::pair<Channel, Channel>> edges;

  bool has_cycle() const {
    for (auto left = edges; !left.empty();) {
      std::set<Channel> sources;
      for (const auto& edge : left) sources.insert(edge.first);
      if (std::erase_if(left, [&](auto& edge) { return !sources.contains(edge.second); }) == 0) {
        return true;
      }
    }
    return false;
  }
};

/// Sends one packet for every pair of endpoints and every hint.
struct Oracle {
  PlainGraph hosts;
  PlainGraph all;
  std::set<std::pair<SwitchIndex, Lid>> missing;

  Oracle(const Routes& routes, const QosTables& qos) {
    const SwitchGraph& graph = *routes.graph;
    const auto islands = find_islands(graph);
    for (const auto& from : graph.endpoints()) {
      for (const auto& to : graph.endpoints()) {
        for (Lid lid = to.lids.base; lid <= to.lids.last(); lid = lid + 1) {
          const auto path = path_of(routes, from.home, lid);
          if (!path && islands[from.home] == islands[to.home]) missing.emplace(from.home, lid);
          for (std::uint8_t hint = 0; path && hint < (qos.enabled() ? 2 : 1); ++hint) {
            const Sl sl = routes.hooks->path_sl(from.end_port, lid, Sl{hint});
            send(graph, qos, *path, from.port, sl, from.is_host() && to.is_host());
          }
        }
      }
    }
  }

  void send(const SwitchGraph& graph, const QosTables& qos, std::span<const std::uint32_t> path,
            PortNumber input, Sl sl, bool between_hosts) {
    std::optional<PlainGraph::Channel> last;
    for (const auto index : path) {
      const auto& link = graph.links()[index];
      const Vl vl =
          qos.enabled() ? qos.sl2vl(graph.node(link.from).port(link.port), input)[sl] : Vl{0};
      if (vl == drop_vl) return;
      const PlainGraph::Channel channel{index, vl};
      if (last) all.edges.emplace(*last, channel);
      if (last && between_hosts) hosts.edges.emplace(*last, channel);
      last = channel;
      input = link.peer_port;
    }
  }
};

/// Path SLs and per-input maps drawn from a seed. Only a hint's lowest bit matters.
class RandomVls : public RoutingHooks {
 public:
  RandomVls(Graph graph, unsigned seed) : graph_(std::move(graph)), seed_(seed) {}

  bool shapes_sl2vl() const override { return true; }
  bool shapes_path_sl() const override { return true; }
  Sl2VlMap sl2vl(PortIndex output, PortNumber input, Sl2VlMap map) const override {
    for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
      const unsigned drawn = draw(output, input, sl) % 16;
      map.set(Sl{sl}, drawn == 0 ? drop_vl : static_cast<Vl>(drawn < 12 ? sl % 8 : drawn % 8));
    }
    return map;
  }
  Sl path_sl(PortIndex source, Lid lid, Sl hint) const override {
    return static_cast<Sl>(draw(graph_->home_of(source), raw(lid), raw(hint) % 2) %
                           (1 + seed_ % 16));
  }

 private:
  unsigned draw(std::uint64_t a, unsigned b, unsigned c) const {
    const std::uint64_t mixed = (((a << 16 | b) << 8 | c) << 8 | seed_) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 40;
  }

  Graph graph_;
  unsigned seed_;
};

TEST(Proof, AgreesWithSendingEveryPacket) {
  std::map<std::pair<bool, bool>, int> verdicts;
  for (unsigned seed = 0; seed < 48; ++seed) {
    SCOPED_TRACE(seed);
    if (seed % 8 == 3) continue;
    const auto graph = std::make_shared<const SwitchGraph>(damaged_subnet(seed));
    Routes routes = route("minhop", graph);
    const bool with_vls = seed / 8 % 3 != 0;
    if (with_vls) routes.hooks = std::make_shared<RandomVls>(graph, seed);
    const QosTables qos(graph->subnet(), {.enabled = with_vls}, {}, *routes.hooks);
    const Proof proof = prove(routes, qos);
    const Oracle oracle(routes, qos);
    ASSERT_EQ(proof.loop_free(), !oracle.hosts.has_cycle());
    ASSERT_EQ(proof.flawless(), !oracle.all.has_cycle());
    ++verdicts[{with_vls, proof.loop_free()}];

    const auto& loop = proof.between_hosts().loop;
    const auto channel = [&](const Proof::Step& step) {
      const Port& port = graph->topology().port(step.port);
      return std::pair(graph->index_of(*graph->link_at(graph->switch_of(port.node), port.number)),
                       step.vl);
    };
    for (std::size_t i = 0; i < loop.size(); ++i) {
      EXPECT_TRUE(
          oracle.hosts.edges.contains({channel(loop[i]), channel(loop[(i + 1) % loop.size()])}));
    }
  }
  EXPECT_EQ(verdicts.size(), 4U) << "both verdicts must occur, with and without VLs";
}

TEST(Proof, CountsEveryRouteThatDoesNotArrive) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    if (seed % 8 == 3) continue;
    const auto graph = std::make_shared<const SwitchGraph>(damaged_subnet(seed));
    Routes routes = route("updn", graph);
    std::mt19937 random(seed);
    for (unsigned left = 1 + seed % 4; left > 0; --left) {
      const auto& to = graph->endpoints()[random() % graph->endpoints().size()];
      const SwitchIndex at = left == 2 ? to.home : random() % graph->size();
      routes.tables.set(at, to.lids.last(), seed % 2 == 0 ? no_route : random() % 8);
    }
    const QosTables qos(graph->subnet(), {}, {}, *routes.hooks);
    EXPECT_EQ(prove(routes, qos).between_all().missing_routes, Oracle(routes, qos).missing.size());
  }
}

TEST(Proof, NamesThePortsOfALoop) {
  const Proof proof = prove_on_one_vl(route("minhop", graph_of("ring:5")));
  EXPECT_FALSE(proof.holds());
  EXPECT_EQ(proof.between_hosts().loop.size(), 5U);
  for (const char* part : {"credit loop", "\"sw-0\"", "\"sw-4\"", " port ", "VL 0"}) {
    EXPECT_THAT(proof.failure(), HasSubstr(part));
  }
}

TEST(Proof, NamesARouteThatGoesInCircles) {
  const Graph graph = graph_of("ft2:4");
  Routes routes = route("ftree", graph);
  const Lid lid = endpoint_named(*graph, "host-7").lids.base;
  const auto& up = link_between(*graph, "leaf-0", way_of(routes, "leaf-0", lid).front());
  routes.tables.set(up.to, lid, up.peer_port);
  const Proof proof = prove_on_one_vl(routes);
  EXPECT_FALSE(proof.reaches_all_hosts());
  EXPECT_THAT(proof.failure(), HasSubstr("\"host-7\""));
}

TEST(Proof, FaultsBetweenSwitchesOnlyWarn) {
  const Graph graph = graph_of("ft2:4");
  Routes routes = route("ftree", graph);
  routes.tables.set(switch_named(*graph, "spine-0"), endpoint_named(*graph, "spine-1").lids.base,
                    no_route);
  const Proof proof = prove_on_one_vl(routes);
  EXPECT_TRUE(proof.holds());
  EXPECT_FALSE(proof.flawless());
  EXPECT_THAT(proof.warnings(), ElementsAre(HasSubstr("1 route does not arrive")));
}

TEST(DependencyGraph, AddsATurnExactlyIfItClosesNoLoop) {
  for (const char* shape : {"torus:3x3,hosts=1", "random:10,degree=3,hosts=1"}) {
    const Graph graph = graph_of(shape);
    const Routes routes = route("updn", graph);
    const QosTables qos(graph->subnet(), {}, {}, *routes.hooks);
    DependencyGraph dependencies = prove(routes, qos).dependencies();
    PlainGraph plain = Oracle(routes, qos).all;
    std::mt19937 random(1);
    std::array<int, 2> answers{};
    for (int round = 0; round < 150; ++round) {
      const std::uint32_t in = random() % graph->links().size();
      const auto exits = graph->links(graph->links()[in].to);
      const std::uint32_t out = graph->index_of(exits[random() % exits.size()]);
      PlainGraph larger = plain;
      const bool is_new = larger.edges.insert({{in, Vl{0}}, {out, Vl{0}}}).second;
      ASSERT_EQ(dependencies.has_turn(in, out), !is_new);
      const bool added = dependencies.try_add_turn(in, out);
      ASSERT_EQ(added, !larger.has_cycle());
      if (added) plain = larger;
      if (is_new) ++answers[added ? 1 : 0];
    }
    EXPECT_GT(std::ranges::min(answers), 3);
  }
}

TEST(DependencyGraph, TakesAMulticastTreeWholeOrNotAtAll) {
  const Graph graph = graph_of("ft2:4");
  DependencyGraph dependencies = prove_on_one_vl(route("ftree", graph)).dependencies();
  const auto link = [&](const char* from, const char* to) {
    return graph->index_of(link_between(*graph, from, to));
  };
  const std::vector members{switch_named(*graph, "leaf-0"), switch_named(*graph, "leaf-2")};
  const MulticastLinks star{link("leaf-0", "spine-0"), link("spine-0", "leaf-2")};
  // The routes between the spines already turn on leaf-0, and a second such leaf closes a loop.
  const MulticastLinks zigzag{link("leaf-0", "spine-0"), link("spine-0", "leaf-1"),
                              link("leaf-1", "spine-1"), link("spine-1", "leaf-2")};
  EXPECT_FALSE(dependencies.try_add_tree(zigzag, members, Sl{0}));
  EXPECT_FALSE(dependencies.has_turn(link("spine-0", "leaf-1"), link("leaf-1", "spine-1")));
  EXPECT_TRUE(dependencies.try_add_tree(star, members, Sl{0}));

  DependencyGraph looped = prove_on_one_vl(route("minhop", graph_of("ring:5"))).dependencies();
  EXPECT_FALSE(looped.try_add_tree({0}, members, Sl{0}));
}

TEST(Quality, MatchesWhatCanBeCountedByHand) {
  // Of the three pairings of four hosts, two cross the cable, and half of those in one direction.
  const RouteQuality quality = measure_quality(route("minhop", graph_of("mesh:2,hosts=2")), 3000);
  EXPECT_NEAR(quality.bandwidth, 1 - 1.0 / 6, 0.015);
  EXPECT_EQ(quality.worst_link_load, 4U);
  EXPECT_THAT(quality.routes_by_hops, ElementsAre(4, 8));
  EXPECT_DOUBLE_EQ(quality.mean_hops(), 8.0 / 12);
}

}  // namespace
}  // namespace weft::testing
