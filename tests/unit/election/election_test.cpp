#include <gmock/gmock.h>

#include <random>

#include "core/fabric/mad/notice.hpp"
#include "tests/unit/election/society.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::Society;

TEST(Election, PriorityDecidesAndThenTheLowerGuid) {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    Society sms({3, 7, 7}, seed);
    for (std::size_t each = 0; each < 3; ++each) sms.start(each);
    sms.run(2s);
    EXPECT_THAT(sms.masters(), ElementsAre(1));
    EXPECT_EQ(sms.most_masters, 1);
    EXPECT_EQ(sms[0].election->leader(), sms[1].guid);
    EXPECT_EQ(sms[2].election->epoch(), not_master);
    EXPECT_EQ(sms[1].election->managers().size(), 3);
  }
}

/// Two SMs that have changed their M_Key this many times.
Society after_rotations(std::uint64_t rotations, std::uint8_t protection_level) {
  KeyHistory keys({0xa0});
  for (std::uint64_t each = 1; each <= rotations; ++each) keys.give({0xa0 + each});
  keys.retire();
  Society sms({9, 1});
  for (std::size_t each = 0; each < sms.size(); ++each) {
    sms[each].rules.m_keys = keys;
    sms[each].rules.m_key_protection_level = protection_level;
  }
  return sms;
}

TEST(Election, ALateAnswerToARetiredMKeyMakesNoSecondMaster) {
  for (const std::uint64_t rotations : {1, 6}) {
    for (const std::uint8_t level : {0, 1, 2}) {
      Society sms = after_rotations(rotations, level);
      sms.start_all();
      for (auto pause = 500ms; pause <= 1000ms; pause += 50ms) {
        sms[0].paused = true;
        sms.run(pause);
        sms[0].paused = false;
        sms.run(3s);
      }
      EXPECT_EQ(sms.most_masters, 1) << rotations << " rotations at level " << unsigned{level};
      EXPECT_THAT(sms.masters(), ElementsAre(0));
    }
  }
}

TEST(Election, AnSmThatHidesItsSmKeyFromEveryMKeyIsIgnored) {
  Society sms = after_rotations(2, 1);
  sms[0].rules.m_keys = KeyHistory({0xbad});
  sms.start_all();
  sms.run(2s);
  EXPECT_THAT(sms.masters(), ElementsAre(0, 1));
  ASSERT_FALSE(sms[1].problems.empty());
}

TEST(Election, ALaterSmOfHigherRankIsHandedMastership) {
  Society sms({1, 5, 9});
  sms.start_all();
  EXPECT_THAT(sms.masters(), ElementsAre(2));
  EXPECT_EQ(sms.most_masters, 1);
  EXPECT_THAT(sms[2].transitions.back().cause, HasSubstr("HANDOVER from sm-1"));
  EXPECT_EQ(sms[0].election->leader(), sms[2].guid);
  EXPECT_FALSE(sms[1].election->is_handing_over());
}

TEST(Election, AStandbyThatOutranksTheMasterSendsTrap144) {
  Society sms({5, 1});
  sms.start_all();
  sms[1].rules.settings.sm_priority = 9;
  sms[1].election->configure(sms[1].rules, sms.now());
  sms.run(1s);
  ASSERT_EQ(sms[1].traps.size(), 1);
  EXPECT_EQ(sms[1].traps[0].address.lid, Lid{100});
  const auto notice = decode<Notice>(decode<SmpPacket>(sms[1].traps[0].bytes).data);
  EXPECT_EQ(notice.number.value(), TrapNumber::local_change);
  EXPECT_EQ(decode<LocalChangeDetails>(notice.details).change_flags,
            LocalChangeDetails::sm_priority_changed);
  EXPECT_THAT(sms.masters(), ElementsAre(1));
}

TEST(Election, AKilledMasterIsReplacedWithinASecond) {
  Society sms({9, 5, 1});
  sms.start_all();
  sms.kill(0);
  EXPECT_LT(sms.run_until_master(1, 10s), 1s);
  sms.run(2s);
  EXPECT_EQ(sms[2].election->leader(), sms[1].guid);
  EXPECT_EQ(sms.most_masters, 1);
}

TEST(Election, ASilentMasterIsReplacedWithinThreeSeconds) {
  Society sms({9, 5});
  sms.start_all();
  sms[0].paused = true;
  const Duration took = sms.run_until_master(1, 10s);
  EXPECT_GT(took, 2s);
  EXPECT_LT(took, 2600ms);
}

TEST(Election, AnOpenSmThatIsSilentForHalfAMinuteIsNotDeposed) {
  for (unsigned seed = 1; seed <= 6; ++seed) {
    Society sms({10, 1}, seed);
    sms[0].is_opensm = true;
    sms.start_all();
    sms.loss = seed % 2 == 0 ? 0.3 : 0;
    sms[0].paused = true;
    EXPECT_EQ(sms.run_until_master(1, 39s), 39s) << seed;
    EXPECT_LT(sms.run_until_master(1, 10s), 5s) << seed;
  }
}

TEST(Election, AnOpenSmThatEndsOrIsCutOffIsReplacedWithinTwoSeconds) {
  for (const Duration silence : {0s, 1s, 20s}) {
    for (const bool is_killed : {true, false}) {
      Society sms({10, 1});
      sms[0].is_opensm = true;
      sms.start_all();
      sms[0].paused = true;
      sms.run(silence);
      is_killed ? sms.kill(0) : sms.move(0, 1);
      EXPECT_LT(sms.run_until_master(1, 10s), is_killed ? 1s : 2s);
    }
  }
}

TEST(Election, AnSmThatStartsBesideASilentMasterWaitsForIt) {
  Society sms({10, 1});
  sms[0].is_opensm = true;
  sms.start(0);
  sms.run(1s);
  sms.named_master = sms[0].guid;
  sms[0].paused = true;
  sms.start(1);
  sms.run(30s);
  sms[0].paused = false;
  sms.run(20s);
  EXPECT_EQ(sms[1].transitions.size(), 1);
  EXPECT_EQ(sms[1].election->leader(), sms[0].guid);
}

TEST(Election, AnOpenSmThatReplacesAWeftOnItsPortGetsTheLongWait) {
  Society sms({10, 1});
  sms.start_all();
  sms[0].is_opensm = true;
  sms.start(0);
  sms.run(3s);
  ASSERT_THAT(sms.masters(), ElementsAre(0));
  sms[0].paused = true;
  EXPECT_EQ(sms.run_until_master(1, 30s), 30s);
}

TEST(Election, AMasterThatStepsAsideFindsAStandbyThatHasOnlyJustStarted) {
  for (const bool is_opensm : {false, true}) {
    for (Duration delay = 100ms; delay < 3s; delay *= 2) {
      Society sms({9, 3});
      for (const std::size_t each : {0, 1}) sms[each].rules.settings.sminfo_polling_timeout = 10s;
      sms[1].is_opensm = is_opensm;
      sms.start(0);
      sms.run(1s);
      sms.start(1);
      sms[1].exploration_ends = sms.now() + 500ms;
      sms.run(delay);
      ASSERT_TRUE(sms[0].election->step_aside(sms.now()));
      EXPECT_LT(sms.run_until_master(1, 10s), 1s);
      sms.run(50ms);
      EXPECT_EQ(sms[0].election->heir(), sms[1].guid);
    }
  }
}

TEST(Election, AnSmWhoseKeyIsZeroChecksNone) {
  Society sms({9, 1});
  sms[0].rules.settings.sm_key = 0x5ec2e7;
  sms[1].rules.settings.sm_key = 0;
  sms.start_all();
  sms.run(20s);
  EXPECT_THAT(sms.masters(), ElementsAre(0));
  EXPECT_EQ(sms.most_masters, 1);
}

TEST(Election, ALoneMasterCountsItsSweepsAsActivity) {
  Society sms({9});
  sms.start_all();
  const std::uint32_t before = sms[0].election->info().activity_count;
  EXPECT_GT(before, 0U);
  sms.explore(0);
  sms.run(1s);
  EXPECT_GT(sms[0].election->info().activity_count.value(), before);
}

TEST(Election, OpenSmTimersAreHonoured) {
  Society sms({9, 5});
  sms[1].rules.settings.sminfo_polling_timeout = 10s;
  sms[1].rules.settings.polling_retry_number = 3;
  sms.start_all();
  const std::size_t before = sms[1].requests;
  sms.run(30s);
  EXPECT_EQ(sms[1].requests - before, 3);
  sms.kill(0);
  const Duration took = sms.run_until_master(1, 60s);
  EXPECT_GT(took, 28s);
  EXPECT_LT(took, 31s);
}

TEST(Election, ALostReplicationLinkHastensOnlyTheEndOfADeadMaster) {
  Society sms({9, 5});
  sms[1].rules.settings.sminfo_polling_timeout = 10s;
  sms.start_all();
  sms[1].election->poll_now(sms.now());
  sms.run(5s);
  EXPECT_EQ(sms[1].transitions.size(), 1);
  sms.kill(0);
  sms[1].election->poll_now(sms.now());
  EXPECT_LT(sms.run_until_master(1, 10s), 200ms);
}

TEST(Election, ABusyMasterIsNotDeposed) {
  Society sms({5, 1});
  sms.start_all();
  for (int round = 0; round < 20; ++round) {
    sms[0].paused = true;
    sms.run(1100ms);
    sms[0].paused = false;
    sms.run(30ms * (round + 1));
  }
  EXPECT_EQ(sms[0].election->epoch(), 1);
  EXPECT_EQ(sms[1].election->epoch(), not_master);
  EXPECT_EQ(sms.most_masters, 1);
}

TEST(Election, AMasterOnALossyPathIsNotDeposed) {
  for (unsigned seed = 1; seed <= 3; ++seed) {
    Society sms({5, 1}, seed);
    sms.start_all();
    sms.loss = 0.4;
    sms.run(10min);
    EXPECT_EQ(sms[0].election->epoch(), 1);
    EXPECT_EQ(sms.most_masters, 1);
  }
}

TEST(Election, AStaleRouteNeverDeposesTheMaster) {
  Society sms({5, 1, 0});
  sms.start_all();
  sms[0].seat = 20;
  sms.run(5s);
  // Now the old route leads to another SM.
  std::swap(sms[0].seat, sms[2].seat);
  sms.run(5s);
  EXPECT_EQ(sms.most_masters, 1);
  EXPECT_EQ(sms[0].election->epoch(), 1);
  EXPECT_EQ(sms[1].election->leader(), sms[0].guid);
  EXPECT_EQ(sms[0].election->managers().size(), 3);
}

TEST(Election, AnEstablishedMasterDecidesAtOnce) {
  Society sms({5, 1});
  sms.start_all();
  sms[1].paused = true;
  sms.run(5s);
  Election& master = *sms[0].election;
  Exploration found{sms[0].guid, {{sms[1].guid, DirectedRoute{}.then(9), "moved"}}};
  master.explored(found, sms.now());
  EXPECT_FALSE(master.is_deciding());
  found.others.push_back({Guid{7}, DirectedRoute{}.then(7), "new"});
  master.explored(found, sms.now());
  EXPECT_TRUE(master.is_deciding());
  sms.run(1s);
  EXPECT_FALSE(master.is_deciding());
  EXPECT_EQ(master.epoch(), 1);
}

TEST(Election, TwoMastersMeetAndTheWinnerStartsAnew) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    Society sms({9, 5}, seed);
    sms.start_all();
    sms.move(1, 1);
    sms.run(5s);
    ASSERT_THAT(sms.masters(1), ElementsAre(1));
    sms[1].island = 0;
    sms.loss = seed % 2 == 0 ? 0.3 : 0;
    // The other is in a long sweep, and explores nothing.
    sms.explore(seed / 2 % 2);
    sms.run(3s);
    EXPECT_THAT(sms.masters(), ElementsAre(0)) << seed;
    EXPECT_EQ(sms[0].election->epoch(), 2) << seed;
    EXPECT_EQ(sms[0].transitions.back().inheritance, Watermark{});
  }
}

TEST(Election, EverySpellHasANewEpoch) {
  Society sms({5, 9});
  sms.start_all();
  sms.kill(1);
  sms.run(2s);
  EXPECT_EQ(sms[0].election->epoch(), 2);
}

TEST(Election, SteppingAsideLastsUntilNobodyElseIsLeft) {
  Society sms({9, 5, 1});
  sms.start_all();
  ASSERT_TRUE(sms[0].election->step_aside(sms.now()));
  sms.run(10s);
  EXPECT_THAT(sms.masters(), ElementsAre(1));
  sms.kill(1);
  sms.run(10s);
  EXPECT_THAT(sms.masters(), ElementsAre(2));
  EXPECT_FALSE(sms[2].election->step_aside(sms.now()));
  sms.kill(2);
  sms.run(2s);
  EXPECT_THAT(sms.masters(), ElementsAre(0));
  EXPECT_EQ(sms.most_masters, 1);
}

TEST(Election, SteppingBackInLetsRankDecideAgain) {
  Society sms({9, 5});
  sms.start_all();
  sms[0].election->step_aside(sms.now());
  sms.run(2s);
  sms[0].election->step_back_in(sms.now());
  sms.run(1s);
  EXPECT_THAT(sms.masters(), ElementsAre(0));
}

TEST(Election, ASuccessorThatDiesLeavesTheOldMasterInCharge) {
  Society sms({9, 5});
  sms.start_all();
  sms[0].election->step_aside(sms.now());
  sms[1].election.reset();
  sms.run(3s);
  EXPECT_THAT(sms.masters(), ElementsAre(0));
}

TEST(Election, AnSmWithAnotherKeyGetsNoMastership) {
  Society sms({1, 9});
  sms[1].rules.settings.sm_key = 0x5ec2e7;
  sms.start_all();
  sms.run(20s);
  EXPECT_EQ(sms[0].election->epoch(), 1);
  ASSERT_EQ(sms[0].problems.size(), 1);
  EXPECT_THAT(sms[0].problems[0].text, HasSubstr("has a different SM_Key"));
}

TEST(Election, IgnoreOtherSmMakesAMasterThatAsksNobody) {
  Society sms({9, 1});
  sms[1].rules.settings.ignore_other_sm = true;
  sms.start_all();
  EXPECT_EQ(sms.state(1), SmState::master);
  EXPECT_EQ(sms[1].requests, 0);
}

TEST(Election, AnInactiveSmNeverTakesOver) {
  Society sms({1, 9});
  sms[1].rules.settings.sm_inactive = true;
  sms.start_all();
  EXPECT_THAT(sms.masters(), ElementsAre(0));
  sms.kill(0);
  sms.run(10s);
  EXPECT_EQ(sms.state(1), SmState::not_active);
}

TEST(Election, TheHeirLearnsHowFarTheMasterHadGot) {
  Society sms({9, 5});
  sms.start_all();
  sms[0].election->vouch({77, 3}, {}, sms.now());
  sms.run(1s);
  sms[0].election->vouch({77, 4}, std::array{sms[1].guid}, sms.now());
  while (sms[1].inbox.empty()) sms.run(10ms);
  sms.kill(0);
  sms.run(2s);
  EXPECT_EQ(sms[1].transitions.back().inheritance, (Watermark{77, 4}));
}

TEST(Election, AWordFromAnEarlierMasterIsNoInheritance) {
  Society sms({5, 1, 9});
  sms.start(0);
  sms.start(1);
  sms.run(1s);
  sms[0].election->vouch({77, 3}, {}, sms.now());
  sms.run(1s);
  // Like another vendor's SM, this one sends no calling cards.
  sms[2].rules.settings.ignore_other_sm = true;
  sms.start(2);
  sms.run(3s);
  sms.kill(0);
  sms.kill(2);
  sms.run(2s);
  ASSERT_THAT(sms.masters(), ElementsAre(1));
  EXPECT_EQ(sms[1].transitions.back().inheritance, Watermark{});
}

/// One random fault, or the end of one.
void disturb(Society& sms, std::mt19937& random) {
  const std::size_t who = random() % sms.size();
  Society::Manager& manager = sms[who];
  if (!manager.election) return sms.start(who);
  switch (random() % 6) {
    case 0: return sms.kill(who);
    case 1: manager.paused = !manager.paused; return;
    case 2: return sms.move(who, random() % 2);
    case 3: return std::swap(manager.seat, sms[random() % sms.size()].seat);
    case 4: sms.loss = random() % 2 == 0 ? 0 : 0.3; return;
    default:
      if (manager.paused) return;
      manager.rules.settings.sm_priority = random() % 3;
      manager.election->configure(manager.rules, sms.now());
  }
}

TEST(Election, AfterAnyFaultsEachIslandHasItsHighestSmAsOnlyMaster) {
  for (unsigned seed = 1; seed <= 200; ++seed) {
    std::mt19937 random(seed);
    Society sms({2, 1, 1, 0}, seed);
    for (int round = 0; round < 20; ++round) {
      disturb(sms, random);
      sms.run(random() % 2 == 0 ? 10ms * (random() % 10) : 100ms * (random() % 30));
    }
    sms.loss = 0;
    for (std::size_t each = 0; each < sms.size(); ++each) sms[each].paused = false;
    // One periodic sweep.
    sms.run(5s);
    sms.move(0, sms[0].island);
    sms.run(5s);
    for (const unsigned island : {0, 1}) {
      std::vector<std::size_t> best;
      for (std::size_t each = 0; each < sms.size(); ++each) {
        if (!sms[each].election || sms[each].island != island) continue;
        if (best.empty() || outranks(sms[each].election->info(), sms[best[0]].election->info()))
          best = {each};
      }
      ASSERT_EQ(sms.masters(island), best) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace weft
