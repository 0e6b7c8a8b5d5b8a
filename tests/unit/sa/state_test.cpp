#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "core/cluster/replication/sa_records.hpp"
#include "tests/unit/sa/rigs.hpp"

namespace weft::testing {
namespace {

/// One request of any kind that registers something, or takes it back.
void register_at_random(SaRig& rig, std::mt19937& random) {
  const std::string name = host(random() % 8);
  const bool adds = random() % 3 != 0;
  const unsigned which = 1 + random() % 4;
  switch (random() % 4) {
    case 0:
      rig.ask(name,
              adds ? join_like(usual_group(), ip_group(which), rig.gid(name), 1U << random() % 4)
                   : leave_request(ip_group(which), rig.gid(name)));
      break;
    case 1: rig.ask(name, service_request(which, rig.gid(name), adds ? 100 : 0)); break;
    case 2: rig.ask(name, subscription_request(63 + which, adds)); break;
    default:
      rig.ask(name, alias_request(adds ? Method::set : Method::remove, rig.lid(name), which));
  }
  rig.step();
}

std::string busy_state_text() {
  SaRig rig(small_tree());
  std::mt19937 random(1);
  for (int step = 0; step < 60; ++step) register_at_random(rig, random);
  return format_sa_state(rig.sa.state(rig.now));
}

TEST(StoredSaState, ReadsBackAsItWasWrittenAndAnSaStartsFromIt) {
  const std::string text = busy_state_text();
  Diagnostics diagnostics;
  const auto state = parse_sa_state({"state", text}, diagnostics);
  ASSERT_TRUE(state) << diagnostics.to_string();
  const SaRig restarted(small_tree(), {}, *state);
  EXPECT_EQ(format_sa_state(restarted.sa.state(restarted.now)), text);
}

TEST(StoredSaState, ADamagedFileIsRefusedWholeOrReadsAsAValidState) {
  const std::string text = busy_state_text();
  std::mt19937 random(2);
  for (int round = 0; round < 400; ++round) {
    std::string damaged = text;
    const bool is_cut = round % 2 == 0;
    if (is_cut) {
      damaged.resize(1 + random() % (text.size() - 2));
    } else {
      damaged[random() % text.size()] = "0fx= \n"[random() % 6];
    }
    Diagnostics diagnostics;
    const auto state = parse_sa_state({"state", damaged}, diagnostics);
    ASSERT_EQ(!state, diagnostics.has_errors());
    ASSERT_FALSE(is_cut && state) << damaged;
    if (state) {
      ASSERT_TRUE(parse_sa_state({"state", format_sa_state(*state)}, diagnostics));
    }
  }
}

TEST(StoredSaState, ALaterVersionIsRefusedByName) {
  Diagnostics diagnostics;
  EXPECT_FALSE(parse_sa_state({"state", "weft-sa-state version=2 complete=1\nend\n"}, diagnostics));
  EXPECT_THAT(diagnostics.to_string(), ::testing::HasSubstr("has version 2"));
}

TEST(ReplicatedSaState, TheEditsAddUpToTheState) {
  SaRig rig(small_tree());
  RecordStore records;
  rig.on_edits = [&](const SaEdits& edits) {
    StateChanges changes;
    add_sa_records(edits, rig.now, changes);
    for (RecordChange& change : changes.records) records.apply(std::move(change));
  };
  std::mt19937 random(3);
  for (int step = 0; step < 300; ++step) {
    rig.now += std::chrono::seconds(random() % 3);
    register_at_random(rig, random);
    std::string fault;
    const auto copy = read_sa_records(records, rig.now, fault);
    ASSERT_TRUE(copy) << fault;
    ASSERT_EQ(format_sa_state(*copy), format_sa_state(rig.sa.state(rig.now))) << step;
  }
}

}  // namespace
}  // namespace weft::testing
