#include "core/stages/routing/general/turn_set.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "core/stages/routing/settings.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft::general {
namespace {

Network network_of(const std::shared_ptr<const SwitchGraph>& graph) {
  return Network({graph, RoutingSettings{}, QosSettings{}}, false);
}

/// The oracle: a plain search through the turns that have users.
bool closes_cycle(const std::map<Turn, int>& users, Turn turn) {
  std::set<Channel> seen{turn.out};
  for (std::vector<Channel> open{turn.out}; !open.empty();) {
    const Channel at = open.back();
    open.pop_back();
    for (auto it = users.lower_bound({at, 0}); it != users.end() && it->first.in == at; ++it) {
      if (it->second > 0 && seen.insert(it->first.out).second) open.push_back(it->first.out);
    }
  }
  return seen.contains(turn.in);
}

TEST(TurnSet, RefusesExactlyTheTurnsThatCloseACycle) {
  // The last shape has more than 64 links on a switch, so its bit rows span two words.
  for (const char* shape : {"ring:5", "torus:3x3", "random:12,degree=4", "ft2:66,hosts=1"}) {
    const auto graph = testing::make_graph(testing::blueprint_of(shape));
    const Network network = network_of(graph);
    TurnSet turns(network, SpanningTree(network, 0));
    std::map<Turn, int> users;
    std::mt19937 random(7);
    unsigned refusals = 0;
    Channel in = 0;
    for (int step = 0; step < 3000; ++step) {
      // A random walk over the last few exits of each switch soon comes back on itself.
      const SwitchIndex at = network.to(in);
      const unsigned degree = network.degree(at);
      const Turn turn{in, network.channel(at, degree - 1 - random() % std::min(degree, 4U))};
      in = turn.out;
      if (users[turn] > 0 && random() % 3 != 0) {
        turns.release(turn);
        --users[turn];
      } else {
        const bool expected = !closes_cycle(users, turn);
        ASSERT_EQ(turns.hold(turn), expected) << shape << " at step " << step;
        users[turn] += expected ? 1 : 0;
        refusals += expected ? 0 : 1;
      }
      ASSERT_EQ(turns.has(turn), users[turn] > 0);
    }
    EXPECT_GT(refusals, 10) << shape;
  }
}

TEST(TurnSet, ARememberedRefusalStandsUntilItIsForgotten) {
  const auto graph = testing::make_graph(testing::blueprint_of("ring:4"));
  const Network network = network_of(graph);
  TurnSet turns(network, SpanningTree(network, 0));
  const Turn turn{0, network.channel(network.to(0), 1)};
  turns.remember_refusal(turn);
  turns.remember_refusal(turn);
  EXPECT_FALSE(turns.hold(turn));
  turns.forget_refusals();
  EXPECT_TRUE(turns.hold(turn));
}

}  // namespace
}  // namespace weft::general
