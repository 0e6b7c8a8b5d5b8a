#include <gtest/gtest.h>

#include <random>
#include <set>

#include "core/fabric/discovery/far_end.hpp"
#include "core/fabric/scheduling/key_ring.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft::testing {
namespace {

std::optional<KeyHistory> history_in(const std::string& text, Diagnostics& diagnostics) {
  return KeyHistory::parse({"weft-keys", text}, diagnostics);
}

/// Ports keep their keys through an upgrade. The value is that of Python's `hmac` module.
TEST(MKeys, TheDerivationNeverChanges) {
  EXPECT_EQ((MKey{0x1234, true}.for_port(Guid{0x0002c90100000001})), 0x416a5ec66471515aU);
  EXPECT_EQ((MKey{0x1234, true}.for_port(Guid{})), 0U);
}

TEST(MKeys, AnyHistorySurvivesItsFileAndEveryKeyOfItIsTried) {
  std::mt19937_64 random(1);
  KeyHistory history({1});
  for (unsigned step = 0; step < 300; ++step) {
    const MKey key{1 + random() % 12, random() % 2 == 0};
    random() % 2 == 0 ? history.add(key) : history.give(key);
    if (random() % 3 == 0) history.retire();
    Diagnostics diagnostics;
    ASSERT_EQ(history_in(history.format(), diagnostics), history) << history.format();
    ASSERT_TRUE(diagnostics.all().empty());

    // With any number of retries, requests that fail come round to each key.
    KeyRing ring;
    ring.set_history(history);
    const Guid port{step + 1U};
    const unsigned attempts = 1 + step % 4;
    std::set<std::uint64_t> tried;
    for (std::size_t request = 0; request < history.all().size(); ++request) {
      for (unsigned attempt = 0; attempt < attempts; ++attempt)
        tried.insert(ring.key_for(port, attempt));
      ring.on_silence(port, attempts);
    }
    ASSERT_EQ(tried.size(), history.all().size());
  }
}

TEST(MKeys, NoMastersHistoryDisplacesALiveKey) {
  KeyHistory own({100});
  own.add({101, true});
  KeyHistory masters({1});
  for (std::uint64_t value = 2; value < 12; ++value) {
    masters.give({value});
    masters.retire();
    KeyHistory merged = own;
    merged.adopt(masters);
    // Each change of the cabling brings the same history again.
    merged.adopt(masters);
    EXPECT_TRUE(std::ranges::equal(merged.live(), masters.live()));
    for (const MKey key : own.live()) EXPECT_EQ(std::ranges::count(merged.all(), key), 1) << value;
  }
}

TEST(MKeys, AnEditedFileReadsTheSameAndABadLineIsNotShown) {
  Diagnostics diagnostics;
  const auto clean =
      history_in("weft-keys 1\n0xab per_port live\n0xcd shared retired\n", diagnostics);
  EXPECT_EQ(history_in("\xef\xbb\xbf# keys\r\nWEFT-KEYS  1\r\n\r\n\t0xAB Per_Port LIVE # "
                       "new\r\n0xcd shared retired",
                       diagnostics),
            clean);
  EXPECT_TRUE(diagnostics.all().empty());
  EXPECT_EQ(history_in("weft-keys 1\n0xab per_port live\n0x5ec2e7 shared\n0xcd shared retired\n",
                       diagnostics),
            clean);
  EXPECT_FALSE(history_in("weft-keys 2\n0x5ec2e7 shared live\n", diagnostics));
  ASSERT_EQ(diagnostics.all().size(), 2U);
  EXPECT_EQ(diagnostics.all()[0].where.line, 3U);
  EXPECT_EQ(diagnostics.to_string().find("5ec2e7"), std::string::npos);
}

TEST(MKeys, NoSwitchsKeyIsTriedWhereAHostHasBeen) {
  Topology topology = survey(blueprint_of("ft2:4"));
  Neighbors stored;
  for (const Port& port : topology.ports()) {
    if (port.peer != no_port) stored[PortId::of(port)] = PortId::of(topology.port(port.peer));
  }
  const PortIndex host = topology.node(node_named(topology, "host-5")).port(1);
  const PortIndex to_host = topology.port(host).peer;
  const PortIndex spine = topology.node(node_named(topology, "spine-1")).port(1);
  const PortIndex to_spine = topology.port(spine).peer;
  stored.erase(PortId::of(topology.port(to_spine)));
  topology.disconnect(host);
  topology.disconnect(spine);
  std::set<Guid> to_the_host;
  std::set<Guid> to_the_spine;
  for (unsigned turn = 0; turn < 8; ++turn) {
    to_the_host.insert(guess_far_end(topology, to_host, stored, turn));
    to_the_spine.insert(guess_far_end(topology, to_spine, stored, turn));
  }
  EXPECT_EQ(to_the_host, std::set{topology.port(host).guid});
  EXPECT_EQ(to_the_spine, (std::set{Guid{}, topology.port(spine).guid}));
}

}  // namespace
}  // namespace weft::testing
