#include <gmock/gmock.h>

#include <boost/crc.hpp>
#include <fstream>
#include <random>

#include "config/torus_file.hpp"
#include "core/base/text.hpp"
#include "core/stages/routing/torus/inference.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"
#include "tests/unit/torus/torus_rig.hpp"

namespace weft::testing {
namespace {

using namespace torus;
using ::testing::HasSubstr;

/// `WEFT_ROUNDS=20` makes the seeded tests run twenty times as long.
unsigned rounds(unsigned usual) {
  const char* factor = std::getenv("WEFT_ROUNDS");
  return usual * (factor == nullptr ? 1 : parse_number(factor).value());
}

unsigned number(std::string_view word) { return parse_number(word).value(); }

/// A line of opensm_cases.txt, less its last word.
TorusRig recorded_case(std::span<const std::string_view> words) {
  const auto radices = split(words[0], "x");
  TorusRig rig({number(radices[0]), number(radices[1]), number(radices[2])}, words[1]);
  for (const std::string_view cell : split(words[2], ",-"))
    rig.fail(rig.grid().point(number(cell)));
  for (const std::string_view link : split(words[3], ",-")) {
    rig.cut(rig.grid().point(number(link.substr(0, link.size() - 1))), link.back() - 'x');
  }
  return rig;
}

std::uint32_t checksum(const TorusRig& rig, const Routes& routes) {
  const SwitchGraph& graph = *routes.graph;
  std::vector<std::string> names;
  std::vector<Lid> lids;
  for (const SwitchIndex at : graph.switches()) {
    names.push_back(fmt::format("{},", rig.cell_of(graph.node(at))));
    lids.push_back(graph.endpoints(at).back().lids.base);
  }
  std::string text;
  for (SwitchIndex from = 0; from < lids.size(); ++from) {
    std::array<SwitchIndex, 256> next{};
    for (const auto& link : graph.links(from)) next[link.port] = link.to;
    const auto row = routes.tables.row(from);
    for (SwitchIndex to = 0; to < lids.size(); ++to) {
      if (to != from) text += names[next[row[raw(lids[to])]]];
    }
  }
  boost::crc_32_type crc;
  crc.process_bytes(text.data(), text.size());
  return crc.checksum();
}

/// There OpenSM may turn early at the line's other end, and Weft always turns beside the gap.
bool lacks_the_end_of_a_line(const TorusRig& rig, std::string_view failed) {
  const Grid& grid = rig.grid();
  return std::ranges::any_of(split(failed, ",-"), [&](std::string_view cell) {
    return std::ranges::any_of(all_dimensions, [&](unsigned dimension) {
      return !grid.closed[dimension] && grid.radix[dimension] > 2 &&
             grid.point(number(cell))[dimension] % (grid.radix[dimension] - 1) == 0;
    });
  });
}

TEST(TorusProperties, WhateverOpenSmRoutesGetsTheSameRoutes) {
  std::ifstream file("tests/unit/torus/opensm_cases.txt");
  unsigned routed = 0;
  unsigned beyond = 0;
  unsigned refused = 0;
  for (std::string line; std::getline(file, line);) {
    const auto words = split(without_comment(line));
    if (words.empty()) continue;
    const TorusRig rig = recorded_case(words);
    const RoutingPlan plan = rig.plan();
    const bool opensm_routes = words.back() != "refused";
    ++(opensm_routes ? routed : plan.routed() ? beyond : refused);
    if (!opensm_routes && !plan.routed()) continue;
    EXPECT_EQ(rig.judge(plan), "") << line;
    if (!opensm_routes || !plan.routed() || lacks_the_end_of_a_line(rig, words[2])) continue;
    EXPECT_EQ(checksum(rig, *plan.routes), parse_number(words.back())) << line;
  }
  fmt::print("OpenSM routes {}, Weft {} more, and both refuse {}\n", routed, beyond, refused);
  EXPECT_GE(routed, 250);
  EXPECT_GE(refused, 100);
}

Point anywhere(const TorusRig& rig, std::mt19937& random) {
  return rig.grid().point(random() % rig.grid().size());
}

TEST(TorusProperties, AnyDamageIsRoutedSoundlyOrRefusedByName) {
  unsigned routed = 0;
  for (unsigned seed = 0; seed < rounds(200); ++seed) {
    std::mt19937 random(seed);
    TorusRig rig = random_torus(random, 130);
    rig.config.seeds = {rig.seed_at(anywhere(rig, random)), rig.seed_at(anywhere(rig, random))};
    rig.lmc = random() % 2;
    rig.max_op_vls = 3 + random() % 2;
    for (unsigned i = random() % 4; i > 0; --i) rig.cut(anywhere(rig, random), random() % 3);
    for (unsigned i = random() % 3; i > 0; --i) {
      if (const Point point = anywhere(rig, random); point != Point{}) rig.fail(point);
    }
    const RoutingPlan plan = rig.plan();
    if (plan.routed()) {
      ++routed;
      EXPECT_EQ(rig.judge(plan), "") << "seed " << seed;
    } else {
      EXPECT_THAT(verdict_of(plan),
                  ::testing::ContainsRegex("without the (link|switch)|every seed|does not tell"))
          << "seed " << seed;
    }
  }
  EXPECT_GE(routed, rounds(200) / 3);
}

TEST(TorusProperties, EverySingleFailureOfATorusIsSurvived) {
  for (const Point& radix : {Point{6, 5, 1}, {1, 4, 4}, {3, 1, 8}, {3, 3, 3}, {4, 3, 4}}) {
    TorusRig whole(radix);
    whole.config.seeds.push_back(whole.seed_at({radix[0] / 2, radix[1] / 2, radix[2] / 2}));
    for (Cell cell = 1; cell < whole.grid().size(); ++cell) {
      const Point point = whole.grid().point(cell);
      TorusRig rig = whole;
      rig.fail(point);
      EXPECT_EQ(rig.judge(rig.plan()), "") << to_string(radix) << to_string(point);
      rig = whole;
      rig.cut(point, cell % 3);
      EXPECT_EQ(rig.judge(rig.plan()), "") << to_string(radix) << to_string(point);
    }
  }
}

TEST(TorusProperties, ExchangedCablesAreNamedAndRoutedAround) {
  unsigned doubts = 0;
  for (unsigned seed = 0; seed < rounds(60); ++seed) {
    std::mt19937 random(seed);
    const unsigned dimensions = 2 + seed % 2;
    const auto radix = [&](unsigned least) -> unsigned { return least + random() % 4; };
    TorusRig rig(dimensions == 2 ? Point{radix(5), radix(5), 1}
                                 : Point{radix(3), radix(3), radix(3)});
    const Point a = anywhere(rig, random);
    const Point b = anywhere(rig, random);
    const unsigned a_dimension = random() % dimensions;
    const unsigned b_dimension = random() % dimensions;
    const auto far = [&](const Point& point, unsigned dimension) {
      return rig.grid().step(rig.grid().cell(point), plus(dimension));
    };
    const std::set ends{rig.grid().cell(a), rig.grid().cell(b), far(a, a_dimension),
                        far(b, b_dimension)};
    if (ends.size() < 4) continue;
    TorusRig without = rig;
    without.cut(a, a_dimension);
    without.cut(b, b_dimension);
    if (!without.plan().routed()) continue;
    rig.cross(a, a_dimension, b, b_dimension);

    const RoutingPlan plan = rig.plan();
    // In a plane, two switches across a square share half their neighbours. Exchange one of the
    // others, and each fits the other's place as well as its own.
    if (dimensions == 2 && verdict_of(plan).starts_with("the cabling does not tell")) {
      ++doubts;
      continue;
    }
    EXPECT_EQ(rig.judge(plan).substr(0, 200), "") << "seed " << seed;
    if (!plan.routed()) continue;
    const std::string said = fmt::format("{}", fmt::join(plan.routes->warnings, "\n"));
    for (const Cell end : ends) EXPECT_THAT(said, HasSubstr(to_string(rig.grid().point(end))));
  }
  EXPECT_LE(doubts, rounds(60) / 20);
}

/// Renumbers the switches and reorders their ports, so that neither gives the shape away.
Blueprint scrambled(const Blueprint& plain, std::mt19937& random) {
  Blueprint result = plain;
  std::vector<std::vector<PortNumber>> numbers;
  std::uint64_t serial = 0;
  for (Blueprint::Node& node : result.nodes) {
    auto& own = numbers.emplace_back(node.ports.size());
    std::iota(own.begin(), own.end(), 0);
    std::shuffle(own.begin() + 1, own.end(), random);
    if (node.type != NodeType::switch_node) continue;
    node.guid = node.ports[0].guid = Guid{std::uint64_t{random()} << 20 | ++serial};
  }
  for (NodeIndex node = 0; node < plain.nodes.size(); ++node) {
    for (std::size_t number = 1; number < numbers[node].size(); ++number) {
      Blueprint::Port port = plain.nodes[node].ports[number];
      if (port.peer != no_node) port.peer_port = numbers[port.peer][port.peer_port];
      result.nodes[node].ports[numbers[node][number]] = port;
    }
  }
  return result;
}

TEST(TorusProperties, TheInferredFileRoutesWhatTheTrueOneRoutes) {
  for (unsigned seed = 0; seed < rounds(100); ++seed) {
    std::mt19937 random(seed);
    TorusRig rig = random_torus(random, 130);
    const std::size_t size = rig.grid().size();
    if (size >= 20 && seed % 2 == 1) {
      for (unsigned i = 0; i < 3; ++i) rig.cut(anywhere(rig, random), random() % 3);
      if (const Point point = anywhere(rig, random); point != Point{}) rig.fail(point);
      if (!rig.plan().routed()) continue;
    }
    const std::string label = fmt::format("seed {}, {}", seed, to_string(rig.grid()));
    rig.blueprint = scrambled(rig.blueprint, random);
    const auto inferred = infer_torus(rig.graph());
    EXPECT_TRUE(inferred) << label;
    if (!inferred) continue;
    EXPECT_EQ(inferred->grid.size(), size) << label;

    Diagnostics diagnostics;
    const auto reread = parse_torus_file({"inferred", format_torus_file(*inferred)}, diagnostics);
    ASSERT_EQ(diagnostics.to_string(), "") << label;
    EXPECT_EQ(reread, inferred) << label;
    rig.config = *reread;
    const RoutingPlan plan = rig.plan();
    EXPECT_EQ(verdict_of(plan), "routed") << label;
    if (!plan.routed()) continue;
    for (const std::string& warning : plan.routes->warnings) {
      EXPECT_THAT(warning, ::testing::StartsWith("routing without")) << label;
      EXPECT_EQ(seed % 2, 1) << label << ": " << warning;
    }
  }
}

TEST(TorusInference, NamesTheShapeInTheOrderOfThePorts) {
  const auto shape_of = [](const std::string& fabric) {
    const auto config = infer_torus(make_graph(blueprint_of(fabric)));
    return config ? to_string(config->grid) : "none";
  };
  EXPECT_EQ(shape_of("torus:3x7x5"), "torus 3 7 5");
  EXPECT_EQ(shape_of("torus:4x4x4"), "torus 4 4 4");
  EXPECT_EQ(shape_of("torus:4x6"), "torus 4 6 1");
  EXPECT_EQ(shape_of("torus:5x2x3"), "torus 5 2m 3");
  EXPECT_EQ(shape_of("mesh:4x5x3"), "mesh 4 5 3");
  EXPECT_EQ(shape_of("ring:9"), "torus 9 1 1");
  EXPECT_EQ(shape_of("torus:8x8x8,remove=0.05"), "torus 8 8 8");
  for (const char* other : {"ft2:4", "ft2:8", "ft3:4", "ft3:6", "dragonfly:4,global=2", "ring:1",
                            "random:64,degree=4", "random:30,degree=3", "torus:3x3x3x3"}) {
    EXPECT_EQ(shape_of(other), "none") << other;
  }
}

TEST(TorusInference, SeesPastWrongCablesAndCountsPorts) {
  TorusRig rig({6, 5, 5}, "ttt", 20);
  rig.cross({1, 1, 1}, 0, {4, 3, 3}, 2);
  const auto config = infer_torus(rig.graph());
  ASSERT_TRUE(config);
  EXPECT_EQ(config->grid, rig.grid());
  EXPECT_EQ(config->portgroup_max_ports, 21);
  EXPECT_THAT(config->seeds,
              ::testing::ElementsAre(rig.seed_at({0, 0, 0}), rig.seed_at({3, 2, 2})));
}

}  // namespace
}  // namespace weft::testing
