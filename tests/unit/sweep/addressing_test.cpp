#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "config/cache_files.hpp"
#include "core/fabric/topology/blueprint.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft {
namespace {

using testing::port_named;

class Addressing : public ::testing::Test {
 protected:
  /// Gives a host a LID in the fabric, and returns its port.
  PortIndex holding(const char* host, unsigned lid, PortState state) {
    const PortIndex port = port_named(topology, host, 1);
    topology.port(port).info.lid = static_cast<Lid>(lid);
    topology.port(port).info.state = state;
    return port;
  }
  Lid assigned(PortIndex port, LidPrecedence precedence) {
    LidBook copy = book;
    return assign_lids(topology, {}, precedence, copy).lids.of(port).base;
  }

  Topology topology = survey(testing::blueprint_of("ft2:4"));
  LidBook book;
};

TEST_F(Addressing, ThePrecedenceDecidesBetweenAnActivePortAndTheBook) {
  const PortIndex port = holding("host-3", 70, PortState::active);
  book[topology.port(port).guid] = {Lid{90}};
  EXPECT_EQ(assigned(port, LidPrecedence::fabric), Lid{70});
  EXPECT_EQ(assigned(port, LidPrecedence::book), Lid{90});
  EXPECT_LE(assigned(port, LidPrecedence::neither), Lid{14});
  holding("host-3", 70, PortState::init);
  EXPECT_EQ(assigned(port, LidPrecedence::fabric), Lid{90});
}

TEST_F(Addressing, AnAbsentPortKeepsItsLidUntilThereIsNoOther) {
  book[Guid{0xdead}] = {Lid{3}};
  EXPECT_EQ(assign_lids(topology, {}, LidPrecedence::book, book).lids.owner(Lid{3}), no_port);
  book = {{Guid{0xdead}, {Lid{3}}}};
  topology.node(testing::node_named(topology, "spine-0")).switch_info.linear_capacity = 15;
  const LidAssignment tight = assign_lids(topology, {}, LidPrecedence::book, book);
  EXPECT_EQ(tight.shortage, "");
  EXPECT_FALSE(book.contains(Guid{0xdead}));
}

TEST_F(Addressing, AnyMessGivesUniqueAlignedLidsThatThenStay) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const AddressSettings settings{.lmc = static_cast<std::uint8_t>(random() % 4)};
    const auto any_lid = [&] {
      return static_cast<Lid>(random() % 8 == 0 ? random() : random() % 48);
    };
    book.clear();
    for (const PortIndex port : topology.port_indices()) {
      topology.port(port).info.lid = any_lid();
      topology.port(port).info.state = random() % 2 == 0 ? PortState::active : PortState::init;
      book[random() % 2 == 0 ? topology.port(port).guid : Guid{random()}] = {
          Lid(1 + random() % 48)};
    }
    const LidAssignment first =
        assign_lids(topology, settings, static_cast<LidPrecedence>(seed % 3), book);
    const LidAssignment second = assign_lids(topology, settings, LidPrecedence::book, book);
    EXPECT_FALSE(second.book_changed) << seed;
    for (const PortIndex port : topology.port_indices()) {
      if (!topology.is_end_port(port)) continue;
      const LidRange lids = first.lids.of(port);
      ASSERT_TRUE(is_unicast(lids.base) && is_unicast(lids.last())) << seed;
      EXPECT_EQ(lids.lmc, topology.node_of(port).is_switch() ? 0 : settings.lmc);
      EXPECT_EQ(raw(lids.base) % lids.size(), 0U);
      for (unsigned i = 0; i < lids.size(); ++i) EXPECT_EQ(first.lids.owner(lids.base + i), port);
      EXPECT_EQ(second.lids.of(port), lids) << seed;
    }
  }
}

template <class Parse>
auto parsed(Parse parse, std::string_view text, std::string_view warnings = "") {
  Diagnostics diagnostics;
  auto content = parse(SourceText("file", text), diagnostics);
  EXPECT_EQ(diagnostics.all().empty(), warnings.empty()) << diagnostics.to_string();
  EXPECT_THAT(diagnostics.to_string(), ::testing::HasSubstr(std::string(warnings)));
  return content;
}

TEST(CacheFiles, WhatIsWrittenIsReadBack) {
  const LidBook book{{Guid{0x10}, {Lid{4}, 2}}, {Guid{~0ULL}, {last_unicast_lid}}};
  EXPECT_EQ(parsed(parse_guid2lid, format_guid2lid(book)), book);
  const PortKeys keys{{Guid{1}, ~0ULL}, {Guid{2}, 0}};
  EXPECT_EQ(parsed(parse_guid2mkey, format_guid2mkey(keys)), keys);
  const Neighbors neighbors{{{Guid{1}, 36}, {Guid{2}, 1}}, {{Guid{2}, 1}, {Guid{1}, 36}}};
  EXPECT_EQ(parsed(parse_neighbors, format_neighbors(neighbors)), neighbors);
  EXPECT_EQ(parsed(parse_routing_digest, format_routing_digest(77)), 77U);
  EXPECT_EQ(parsed(parse_routing_digest, "weft-routing 1\nsettings 0x4d\n"), 77U);
  EXPECT_FALSE(parsed(parse_routing_digest, "weft-routing 2\nsettings 0x4d\n", "version 1"));
}

TEST(CacheFiles, AnEditedFileGivesTheSameAndABadLineLosesNoOther) {
  const LidBook book{{Guid{0x1a}, {Lid{4}}}, {Guid{0x2b}, {Lid{9}}}};
  EXPECT_EQ(parsed(parse_guid2lid, "\xef\xbb\xbf# LIDs\r\n0X1A\t0x4 4 # rack 1\r\n\r\n 0x2b 9 0x9"),
            book);
  for (const char* bad :
       {"0x3c 0xc000 0xc000", "0x3c 5 7", "0x3c 0 0", "0x3c 5", "0x1a 8 8", "x y z"})
    EXPECT_EQ(parsed(parse_guid2lid, fmt::format("0x1a 4 4\n{}\n0x2b 9 9", bad), "file:2:1"), book);
}

TEST(CacheFiles, NoWarningShowsAKey) {
  Diagnostics diagnostics;
  parse_guid2mkey(SourceText("file", "0x1 0x5ec2e7 0x3\n0x2 0x5ec2e7z"), diagnostics);
  EXPECT_EQ(diagnostics.all().size(), 2U);
  EXPECT_THAT(diagnostics.to_string(), ::testing::Not(::testing::HasSubstr("5ec2e7")));
}

}  // namespace
}  // namespace weft
