// What a pause of a process does to the election.

#include <gmock/gmock.h>

#include "tests/unit/election/society.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using testing::Society;

TEST(Election, WithAnyTimersTheLeaseEndsBeforeAnotherSmTakesOver) {
  for (const auto masters : {400ms, 10'000ms}) {
    for (const auto others : {400ms, 10'000ms}) {
      for (const bool starts_later : {false, true}) {
        Society sms({10, 1});
        sms[0].rules.settings.sminfo_polling_timeout = masters;
        sms[1].rules.settings.sminfo_polling_timeout = others;
        sms.start(0);
        sms.run(1s);
        sms.named_master = sms[0].guid;
        if (!starts_later) sms.start(1);
        sms.run(3s);
        sms[0].paused = true;
        if (starts_later) sms.start(1);
        EXPECT_LT(sms.run_until_master(1, 100s), 100s);
        EXPECT_LT(sms[0].election->lease_end(), sms.now())
            << masters.count() << ' ' << others.count() << ' ' << starts_later;
      }
    }
  }
}

TEST(Election, TheLeaseEndsBeforeAStandbyTakesOverWhosePollsWereLostAtFirst) {
  for (Duration cut = 0ms; cut < 1600ms; cut += 100ms) {
    Society sms({10, 1});
    sms.start_all();
    sms.loss = 1;
    sms.run(cut);
    sms[0].paused = true;
    sms.loss = 0;
    EXPECT_LT(sms.run_until_master(1, 10s), 10s);
    EXPECT_LT(sms[0].election->lease_end(), sms.now()) << cut.count();
  }
}

TEST(Election, BesideAnyStandbyANewMasterMaySoonStandStillForASecond) {
  for (const bool is_opensm : {false, true}) {
    Society sms({9, 5});
    sms[1].is_opensm = is_opensm;
    sms.start(1);
    sms.run(2s);
    sms.start(0);
    sms.run(3s);
    const Epoch epoch = sms[0].election->epoch();
    ASSERT_NE(epoch, not_master);
    sms[0].paused = true;
    sms.run(1s);
    sms[0].paused = false;
    sms.run(1s);
    EXPECT_EQ(sms[0].election->epoch(), epoch) << is_opensm;
  }
}

TEST(Election, APausedMasterStopsWritingBeforeAnythingElse) {
  Society sms({9, 5});
  sms.start_all();
  sms[0].paused = true;
  sms.run(5s);
  sms[0].paused = false;
  sms.most_masters = 0;
  sms.run(2s);
  EXPECT_EQ(sms.most_masters, 1);
  EXPECT_THAT(sms.masters(), ElementsAre(0));
  EXPECT_EQ(sms[0].election->epoch(), 2);
}

TEST(Election, APausedStandbyDoesNotBlameTheMaster) {
  Society sms({9, 5});
  sms.start_all();
  while (sms[0].inbox.empty()) sms.run(10ms);
  sms[0].inbox.clear();
  sms[1].paused = true;
  sms.run(30s);
  sms[1].paused = false;
  sms.run(3s);
  EXPECT_EQ(sms[1].transitions.size(), 1);
}

}  // namespace
}  // namespace weft
