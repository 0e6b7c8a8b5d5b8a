#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "core/stages/partitions/pkey_job.hpp"
#include "core/stages/partitions/pkey_layout.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"
#include "tests/support/views.hpp"

namespace weft {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::partitions_of;

std::vector<int> numbers(std::span<const PKey> keys) {
  std::vector<int> found;
  for (const PKey key : keys) found.push_back(raw(key));
  return found;
}

class Keys : public ::testing::Test {
 protected:
  PortIndex port(std::string_view node, PortNumber number = 1) const {
    return testing::port_named(topology, node, number);
  }
  PKeyTables tables(std::string_view text, PartitionSettings settings = {}) const {
    return {topology, partitions_of(text), settings};
  }

  Topology topology = testing::small_site();
};

TEST_F(Keys, AllPortsAreLimitedDefaultMembersAndTheSmAFullOne) {
  for (const char* text : {"A=0x10:;", "Default=0x7fff : ALL=limited, SELF=limited;"}) {
    EXPECT_THAT(numbers(tables(text).wanted(port("slow"))), ElementsAre(0x7fff));
    EXPECT_THAT(numbers(tables(text).wanted(port("admin"))), ElementsAre(0xffff));
  }
}

TEST_F(Keys, TwoLimitedMembersShareNothing) {
  const PKeyTables keys = tables("A=0x10 : ALL=full, 0x100021=limited, 0x100031=limited;");
  EXPECT_FALSE(keys.visible(port("compute1"), port("compute2")));
  EXPECT_EQ(keys.first_shared(port("compute1"), port("slow")), PKey{0x10});
  EXPECT_EQ(keys.first_shared(port("slow"), port("compute1")), PKey{0x8010});
}

TEST_F(Keys, BothMeansFullUnlessItIsAllowed) {
  EXPECT_THAT(numbers(tables("A=0x10:ALL=both;").wanted(port("slow"))),
              ElementsAre(0x7fff, 0x8010));
  EXPECT_THAT(numbers(tables("A=0x10:ALL=both;", {.allow_both_pkeys = true}).wanted(port("slow"))),
              ElementsAre(0x7fff, 0x8010, 0x10));
}

TEST_F(Keys, ASwitchPortNeedsRoomForOnlyTheFullKeyOfTwo) {
  topology.node(topology.port(port("core", 4)).node).switch_info.partition_enforcement_capacity = 3;
  const std::string two = "A=0x10:0x100051=both; B=0x20,indx0:0x100051=both;";
  const PKeyTables keys = tables(two, {.allow_both_pkeys = true});
  EXPECT_THAT(numbers(keys.wanted(port("slow"))), ElementsAre(0x8020, 0x7fff, 0x8010, 0x10, 0x20));
  EXPECT_THAT(numbers(keys.wanted(port("core", 4))), ElementsAre(0x8020, 0x7fff, 0x8010));
  EXPECT_TRUE(keys.overflows().empty());

  const PKeyTables more = tables(two + "C=0x30:0x100051;", {.allow_both_pkeys = true});
  ASSERT_EQ(more.overflows().size(), 1U);
  EXPECT_EQ(more.overflows()[0].limit, port("core", 4));
  EXPECT_THAT(numbers(more.overflows()[0].dropped), ElementsAre(0x30));
}

TEST_F(Keys, OnlySwitchPortsThatFaceEndPortsEnforce) {
  const PKeyTables keys = tables("A=0x10,indx0:0x100051;", {.part_enforce = Enforcement::in});
  EXPECT_THAT(numbers(keys.wanted(port("core", 4))), ElementsAre(0x10, 0x7fff));
  EXPECT_TRUE(keys.enforces_inbound(port("core", 4)));
  EXPECT_FALSE(keys.enforces_outbound(port("core", 4)));
  EXPECT_FALSE(keys.enforces_inbound(port("core", 1)));
  EXPECT_EQ(keys.capacity(port("core", 1)), 0U);
}

TEST_F(Keys, ATableTooSmallIsAnErrorThatNamesThePort) {
  topology.node(topology.port(port("slow")).node).info.partition_capacity = 2;
  const PKeyTables keys = tables("A=0x10:ALL;\nB=0x20:ALL;");
  EXPECT_TRUE(keys.diagnostics().has_errors());
  EXPECT_THAT(
      keys.diagnostics().to_string(),
      HasSubstr("partitions.conf:2:1: \"slow\" (0x0000000000100050) port 1 needs 3 P_Keys"));
  EXPECT_THAT(numbers(keys.wanted(port("slow"))), ElementsAre(0x7fff, 0x10));
}

TEST_F(Keys, AnAbsentMemberIsOnlyAWarning) {
  const PKeyTables keys = tables("A=0x10 : 0x999;");
  EXPECT_FALSE(keys.diagnostics().has_errors());
  EXPECT_THAT(keys.diagnostics().to_string(), HasSubstr("1:10: warning: port 0x0000000000000999"));
}

RC_GTEST_PROP(KeyLayout, HoldsEveryKeyAndMovesNoneThatStays, ()) {
  const auto draw = [] {
    PKeyLayout keys{PKey{0xffff}};
    for (std::uint16_t key = 1; key < 8; ++key) {
      const int membership = *rc::gen::element(-1, 0, 0x8000);
      if (membership >= 0) keys.push_back(static_cast<PKey>(key | membership));
    }
    return keys;
  };
  PKeyLayout held;
  for (int reload = 0; reload < 4; ++reload) {
    const PKeyLayout wanted = draw();
    const PKeyLayout layout = lay_out(wanted, held, 8);
    RC_ASSERT(layout.size() <= 8U);
    RC_ASSERT(layout.size() - std::ranges::count(layout, PKey{}) == wanted.size());
    for (const PKey key : wanted) {
      RC_ASSERT(std::ranges::count(layout, key) == 1);
      const auto before = std::ranges::find(held, base_of(key), base_of);
      if (before != held.end()) RC_ASSERT(raw(layout.at(before - held.begin())) == raw(key));
    }
    held = layout;
  }
}

class Programming : public ::testing::Test {
 protected:
  /// Returns the number of Sets.
  std::size_t program(std::string_view text, const testing::JobOptions& options = {}) {
    const auto topology = std::make_shared<const Topology>(testing::survey(fabric));
    PKeyJob job(topology,
                std::make_shared<PKeyTables>(*topology, partitions_of(text), PartitionSettings{}),
                1, shadow);
    const auto record = testing::run_job(job, fabric, options);
    failures = job.report().failures.size();
    return record.count(Method::set);
  }
  std::vector<int> held(PortIndex port) const {
    PKeyLayout keys = fabric.pkeys(port);
    trim(keys);
    return numbers(keys);
  }

  sim::Fabric fabric{testing::blueprint_of("ring:3,hosts=1")};
  PortIndex host = fabric.port_named("host-1", 1);
  ShadowPKeys shadow;
  std::size_t failures = 0;
};

TEST_F(Programming, WritesEndPortsAndTheirSwitchPortsOnce) {
  EXPECT_GT(program("A=0x10:ALL_CAS=full;"), 0U);
  EXPECT_THAT(held(host), ElementsAre(0x7fff, 0x8010));
  EXPECT_THAT(held(fabric.port(host).peer), ElementsAre(0x7fff, 0x8010));
  EXPECT_EQ(program("A=0x10:ALL_CAS=full;"), 0U);
}

TEST_F(Programming, AKeyKeepsItsIndexEvenAcrossARestart) {
  program("A=0x10:ALL_CAS; B=0x20:ALL_CAS;");
  shadow.forget_all();
  program("C=0x5:ALL_CAS; B=0x20:ALL_CAS=full;");
  EXPECT_THAT(held(host), ElementsAre(0x7fff, 0, 0x8020, 0x5));
}

TEST_F(Programming, ALostWriteIsReportedAndMadeGoodNextTime) {
  const auto lose_sets = [](const SmpRequest& request) {
    return request.smp.method == Method::set ? testing::Fate::request_lost
                                             : testing::Fate::delivered;
  };
  program("A=0x10:ALL_CAS;", {.fate = lose_sets});
  EXPECT_GT(failures, 0U);
  program("A=0x10:ALL_CAS;");
  EXPECT_EQ(failures, 0U);
  EXPECT_THAT(held(host), ElementsAre(0x7fff, 0x10));
}

}  // namespace
}  // namespace weft
