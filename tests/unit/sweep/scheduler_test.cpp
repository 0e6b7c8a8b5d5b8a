#include <gtest/gtest.h>

#include <random>

#include "core/fabric/scheduling/smp_scheduler.hpp"
#include "core/fabric/traps/trap_gate.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

constexpr Epoch epoch = 1;

/// The modifier names the node and the request, so that a packet shows both.
SmpRequest request_of(unsigned node, unsigned number, Method method = Method::set) {
  return {.node = Guid{node},
          .smp = {method, SmpAttribute::linear_forwarding, node << 16 | number},
          .tag = node << 16 | number};
}

SmpPacket answer_to(SmpPacket packet, std::uint16_t status = mad_status::ok) {
  packet.header.method = Method::get_response;
  packet.header.status = status | mad_status::returning;
  // The kernel puts its agent's number into the high half.
  packet.header.transaction_id += std::uint64_t{7} << 32;
  return packet;
}

class Scheduler : public ::testing::Test {
 protected:
  Scheduler() { scheduler.set_epoch(epoch); }

  std::vector<SmpPacket> drain() {
    std::vector<SmpPacket> sent;
    while (const auto next = scheduler.next(now)) sent.push_back(next->packet);
    return sent;
  }

  SmpScheduler scheduler;
  Instant now;
};

TEST_F(Scheduler, NodesTakeTurnsWithinBothWindows) {
  scheduler.configure({.max_wire_smps = 5, .max_wire_smps_per_node = 2});
  for (unsigned node = 1; node <= 3; ++node) {
    for (unsigned number = 0; number < 4; ++number)
      scheduler.submit(0, epoch, request_of(node, number));
  }
  std::vector<std::uint32_t> order;
  for (const SmpPacket& packet : drain()) order.push_back(packet.header.modifier);
  EXPECT_EQ(order, (std::vector<std::uint32_t>{0x10000, 0x20000, 0x30000, 0x10001, 0x20001}));
}

TEST_F(Scheduler, TheWatchdogRetriesWhatTheTransportLostWithoutAWord) {
  scheduler.configure({.transaction_retries = 2});
  scheduler.submit(0, epoch, request_of(1, 0));
  std::set<std::uint64_t> identifiers;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const auto sent = drain();
    ASSERT_EQ(sent.size(), 1U);
    identifiers.insert(sent[0].header.transaction_id);
    scheduler.expire(now += 200ms);
    EXPECT_EQ(scheduler.in_flight(), 1U);
    scheduler.expire(now += 200ms);
  }
  EXPECT_EQ(identifiers.size(), 3U);
  ASSERT_EQ(scheduler.completions().size(), 1U);
  EXPECT_EQ(scheduler.completions()[0].result.outcome, SmpOutcome::timed_out);
}

TEST_F(Scheduler, SetsOfAnOldEpochAreDroppedAndGetsAreNot) {
  scheduler.submit(0, epoch, request_of(1, 0));
  scheduler.submit(0, epoch, request_of(1, 1, Method::get));
  scheduler.set_epoch(not_master);
  const auto sent = drain();
  ASSERT_EQ(sent.size(), 1U);
  EXPECT_EQ(sent[0].header.method, Method::get);
  EXPECT_EQ(scheduler.completions().at(0).result.outcome, SmpOutcome::dropped);
}

TEST_F(Scheduler, AnAnswerToAnotherQuestionIsNotTaken) {
  scheduler.submit(0, epoch, request_of(1, 0));
  SmpPacket wrong = answer_to(drain().at(0));
  wrong.header.modifier = 99;
  scheduler.on_response(wrong, now);
  EXPECT_TRUE(scheduler.completions().empty());
  EXPECT_EQ(drain().size(), 1U);
}

TEST_F(Scheduler, EveryRequestEndsOnceWhateverTheWireDoes) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    const SchedulerSettings settings{.max_wire_smps = 1 + seed % 20,
                                     .max_wire_smps_per_node = 1 + seed % 3};
    scheduler.configure(settings);
    std::map<std::uint64_t, int> ends;
    for (unsigned number = 0; number < 200; ++number) {
      SmpRequest request = request_of(1 + random() % 8, number);
      request.slow = random() % 20 == 0;
      scheduler.submit(0, epoch, request);
      ends[request.tag] = 0;
    }
    std::vector<SmpPacket> wire;
    for (auto sent = drain(); scheduler.in_flight() > 0; sent = drain()) {
      ASSERT_LE(scheduler.in_flight(), settings.max_wire_smps);
      wire.insert(wire.end(), sent.begin(), sent.end());
      if (wire.empty()) {
        scheduler.expire(now += 1s);
        continue;
      }
      std::swap(wire.back(), wire[random() % wire.size()]);
      const SmpPacket packet = wire.back();
      const unsigned fate = random() % 10;
      if (fate != 0) wire.pop_back();
      if (fate == 1) scheduler.on_timeout(packet.header.transaction_id);
      if (fate == 2) scheduler.on_response(answer_to(packet, mad_status::busy), now);
      if (fate == 0 || fate > 3) scheduler.on_response(answer_to(packet), now);
    }
    for (const auto& [owner, result] : std::exchange(scheduler.completions(), {}))
      ++ends.at(result.tag);
    for (const auto& [tag, count] : ends) EXPECT_EQ(count, 1) << "seed " << seed;
  }
}

MadPacket trap_from(Lid source, TrapNumber number) {
  SmpPacket smp{};
  smp.header = {1, ManagementClass::lid_routed, 1, Method::trap};
  smp.header.attribute = raw(SmpAttribute::notice);
  smp.data = to_smp_data(Notice{.is_generic = 1, .number = number, .issuer = source});
  return {{.lid = source}, {bytes_of(smp).begin(), bytes_of(smp).end()}};
}

TEST(TrapGate, AStormIsRepressedLimitedAndNotLost) {
  TrapGate gate;
  const Instant start;
  for (int i = 0; i < 1000; ++i) {
    const auto repress = gate.accept(trap_from(Lid{5}, TrapNumber::link_state_change), start);
    ASSERT_EQ(repress->header().method, Method::trap_repress);
  }
  gate.accept(trap_from(Lid{6}, TrapNumber::link_state_change), start);
  EXPECT_EQ(gate.release(start).size(), TrapGate::burst + 1);
  EXPECT_TRUE(gate.release(start + 500ms).empty());
  EXPECT_EQ(gate.release(start + 1s).at(0).repeats, 1000 - TrapGate::burst - 1);
  EXPECT_FALSE(gate.is_holding());
}

}  // namespace
}  // namespace weft
