#include "core/cluster/replication/replication.hpp"

#include <gtest/gtest.h>

#include <random>

#include "core/cluster/replication/topology_records.hpp"
#include "tests/support/shapes.hpp"

namespace weft::testing {
namespace {

/// A master and a standby on one link.
struct ReplicatingPair {
  explicit ReplicatingPair(std::size_t standbys_limit = Replica::largest_state)
      : standby("b", standbys_limit) {
    master.set_standing({Guid{1}, SmState::master});
    standby.set_standing({Guid{2}, SmState::standby, 0, Guid{1}});
    master.lead(7, {}, {});
    StateChanges all;
    for (std::uint8_t section = 0; section < section_count; ++section)
      all.sections.push_back({Section{section}, {}});
    master.commit(all, {});
    master.link_up(1, "b");
    standby.link_up(1, "a");
  }

  /// One heartbeat period. `passes` says whether a frame arrives. It returns the largest update.
  std::size_t exchange(const std::function<bool()>& passes = [] { return true; }) {
    std::size_t largest = 0;
    for (const auto& [from, to] : {std::pair{&master, &standby}, {&standby, &master}}) {
      from->tick();
      for (auto& [link, frame] : from->take_effects({}).frames) {
        std::size_t size = 0;
        for (const RecordChange& change : frame.update.value_or(Update{}).changes)
          size += change.size();
        largest = std::max(largest, size);
        if (passes()) to->receive(link, std::move(frame), {});
      }
    }
    return largest;
  }

  void put(unsigned key, std::optional<std::string> value) {
    master.commit({.records = {{static_cast<Section>(key % section_count), std::to_string(key),
                                std::move(value)}}},
                  {});
  }

  Replication master{"a"};
  Replication standby;
};

TEST(Replication, ACopyThatClaimsToBeCompleteIsEqualWhateverIsLost) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    ReplicatingPair pair;
    for (int round = 0; round < 100; ++round) {
      for (unsigned changes = random() % 4; changes > 0; --changes)
        pair.put(random() % 30,
                 random() % 4 == 0
                     ? std::nullopt
                     : std::optional(std::string(random() % 60'000, char('a' + round % 26))));
      ASSERT_LT(pair.exchange([&] { return random() % 8 != 0; }), largest_frame);
      if (const RecordStore* copy = pair.standby.complete_copy(pair.master.mark())) {
        ASSERT_TRUE(*copy == pair.master.records()) << seed;
      }
    }
    for (int round = 0; round < 30; ++round) pair.exchange();
    ASSERT_NE(pair.standby.complete_copy(pair.master.mark()), nullptr) << seed;
  }
}

TEST(Replication, AStandbyThatDoesNotAnswerIsSentABoundedAmount) {
  ReplicatingPair pair;
  for (int round = 0; round < 3; ++round) pair.exchange();
  std::size_t frames = 0;
  for (unsigned round = 0; round < 1000; ++round) {
    pair.put(round, "value");
    pair.master.tick();
    frames += pair.master.take_effects({}).frames.size();
  }
  EXPECT_LE(frames, Replication::most_unanswered);
  EXPECT_FALSE(pair.master.status({}).back().is_connected);
}

TEST(Replication, AStateOverTheLimitIsNotTaken) {
  ReplicatingPair pair(100'000);
  for (unsigned key = 0; key < 20; ++key) pair.put(key, std::string(10'000, 'x'));
  for (int round = 0; round < 10; ++round) pair.exchange();
  EXPECT_EQ(pair.standby.records().count(), 0U);
  EXPECT_EQ(pair.standby.complete_copy(pair.master.mark()), nullptr);
}

TEST(Replication, ATopologyReadsBackAndADamagedOneNeverBreaksItsRules) {
  const Topology topology = survey(blueprint_of("ft2:4"));
  const Guid local = topology.port(topology.sm_port()).guid;
  const Records records = topology_records(topology);
  EXPECT_EQ(topology_records(read_topology(records, local, 1).value()), records);

  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    Records damaged = records;
    std::string& bytes = std::next(damaged.begin(), random() % damaged.size())->second;
    bytes[random() % bytes.size()] = static_cast<char>(random());
    const auto read = read_topology(damaged, local, 1);
    for (const PortIndex port : read.value_or(Topology()).port_indices()) {
      const PortIndex peer = read->port(port).peer;
      ASSERT_TRUE(peer == no_port || read->port(peer).peer == port);
    }
  }
}

}  // namespace
}  // namespace weft::testing
