#include "core/fabric/scheduling/scheduler.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "core/fabric/traps/trap_gate.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

constexpr Epoch epoch = 1;

/// The modifier names the node and the request, so that a packet shows both.
MadRequest request_of(unsigned node, unsigned number, Method method = Method::set) {
  return MadRequest::of({.node = Guid{node},
                         .smp = {method, SmpAttribute::linear_forwarding, node << 16 | number},
                         .tag = node << 16 | number});
}

/// The same in another class, for the LID with the node's number.
MadRequest request_in(std::uint8_t management_class, unsigned node, Method method = Method::get) {
  MadRequest request = request_of(node, 0, method);
  request.mad[offsetof(MadHeader, management_class)] = management_class;
  request.lid = static_cast<Lid>(node);
  return request;
}

MadBytes answer_to(SmpPacket packet, std::uint16_t status = mad_status::ok) {
  packet.header.method = Method::get_response;
  packet.header.status = status;
  if (packet.header.management_class == ManagementClass::directed_route)
    packet.header.status |= mad_status::returning;
  // The kernel puts its agent's number into the high half.
  packet.header.transaction_id += std::uint64_t{7} << 32;
  return std::bit_cast<MadBytes>(packet);
}

class Scheduling : public ::testing::Test {
 protected:
  Scheduling() { scheduler.set_epoch(epoch); }

  std::vector<SmpPacket> drain() {
    std::vector<SmpPacket> sent;
    while (const auto next = scheduler.next(now)) sent.push_back(decode<SmpPacket>(next->mad));
    return sent;
  }

  Scheduler scheduler;
  Instant now;
};

TEST_F(Scheduling, NodesTakeTurnsWithinBothWindows) {
  scheduler.configure({.max_wire_smps = 4, .max_wire_smps_per_node = 2});
  for (unsigned node = 1; node <= 3; ++node) {
    for (unsigned number = 0; number < 4; ++number)
      scheduler.submit(0, epoch, request_of(node, number));
  }
  std::vector<std::uint32_t> order;
  for (const SmpPacket& packet : drain()) order.push_back(packet.header.modifier);
  EXPECT_EQ(order, (std::vector<std::uint32_t>{0x10000, 0x20000, 0x30000, 0x10001}));
}

TEST_F(Scheduling, NoAnswersAreAwaitedOnceTheyHaveStoppedComing) {
  for (unsigned node = 1; node <= 3; ++node) scheduler.submit(0, epoch, request_of(node, 0));
  scheduler.on_response(answer_to(drain().front()), now);
  EXPECT_EQ(scheduler.awaited(0, now), 2);
  EXPECT_EQ(scheduler.awaited(1, now), 0);
  EXPECT_EQ(scheduler.awaited(0, now + 50ms), 0);
}

TEST_F(Scheduling, ANodeWithMostOfTheWorkDoesNotWaitForItsTurn) {
  scheduler.configure({.max_wire_smps = 4, .max_wire_smps_per_node = 1});
  for (unsigned node = 1; node <= 60; ++node) scheduler.submit(0, epoch, request_of(node, 0));
  for (unsigned number = 0; number < 30; ++number)
    scheduler.submit(0, epoch, request_of(99, number));
  unsigned rounds = 0;
  for (auto sent = drain(); !sent.empty(); sent = drain(), ++rounds) {
    for (const SmpPacket& packet : sent) scheduler.on_response(answer_to(packet), now);
  }
  // In turns it would take 15 rounds for the others, and then 30.
  EXPECT_LE(rounds, 32U);
  EXPECT_EQ(scheduler.completions().size(), 90U);
}

TEST_F(Scheduling, TheWatchdogRetriesWhatTheTransportLostWithoutAWord) {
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
  EXPECT_EQ(identifiers.size(), 1U);
  ASSERT_EQ(scheduler.completions().size(), 1U);
  EXPECT_EQ(scheduler.completions()[0].result.outcome, SmpOutcome::timed_out);
}

TEST_F(Scheduling, SetsOfAnOldEpochAreDroppedAndGetsAreNot) {
  scheduler.submit(0, epoch, request_of(1, 0));
  scheduler.submit(0, epoch, request_of(1, 1, Method::get));
  scheduler.set_epoch(not_master);
  const auto sent = drain();
  ASSERT_EQ(sent.size(), 1U);
  EXPECT_EQ(sent[0].header.method, Method::get);
  EXPECT_EQ(scheduler.completions().at(0).result.outcome, SmpOutcome::dropped);
}

TEST_F(Scheduling, AnAnswerToTheFirstTryCountsDuringTheLast) {
  for (unsigned number = 0; number < 8; ++number) scheduler.submit(0, epoch, request_of(1, number));
  const auto first_tries = drain();
  for (int retry = 0; retry < 3; ++retry) {
    now += 200ms;
    for (const SmpPacket& packet : first_tries) scheduler.on_timeout(packet.header);
    ASSERT_EQ(drain().size(), first_tries.size());
  }
  for (const SmpPacket& packet : first_tries) scheduler.on_response(answer_to(packet), now);
  ASSERT_EQ(scheduler.completions().size(), 4U);
  for (const Completion& each : scheduler.completions()) EXPECT_TRUE(each.result.ok());
  EXPECT_EQ(drain().size(), 4U);
}

TEST_F(Scheduling, AmidPromptAnswersARetryWaitsForTheNextIfOneCanCome) {
  for (unsigned node = 1; node <= 3; ++node) scheduler.submit(0, epoch, request_of(node, 0));
  const auto sent = drain();
  scheduler.on_response(answer_to(sent.at(0)), now);
  drain();
  scheduler.on_timeout(sent.at(1).header);
  EXPECT_TRUE(drain().empty());
  scheduler.on_response(answer_to(sent.at(2)), now);
  EXPECT_EQ(drain().size(), 1U);
  scheduler.on_timeout(sent.at(1).header);
  EXPECT_EQ(drain().size(), 1U);
}

TEST_F(Scheduling, ARetryThatThePortRefusesAsADuplicateCostsNoPatience) {
  scheduler.submit(0, epoch, request_of(1, 0));
  const SmpPacket sent = drain().at(0);
  scheduler.expire(now += 300ms);
  scheduler.on_send_failure(drain().at(0).header);
  EXPECT_TRUE(drain().empty());
  scheduler.on_response(answer_to(sent), now);
  EXPECT_TRUE(scheduler.completions().at(0).result.ok());
}

TEST_F(Scheduling, NoSetOfAnyClassIsTriedOrRetriedOnceTheLeaseHasRunOut) {
  for (const std::uint8_t management_class : {0x81, 0x01, 0x21, 0x04}) {
    for (const Priority priority : {Priority::normal, Priority::polling}) {
      scheduler.set_epoch(epoch, (now += 1s) + 100ms);
      scheduler.submit(0, epoch, request_in(management_class, 1, Method::set), priority);
      const SmpPacket first_try = drain().at(0);
      scheduler.submit(0, epoch, request_in(management_class, 2, Method::set), priority);
      scheduler.submit(0, epoch, request_in(management_class, 3), priority);
      now += 100ms;
      scheduler.on_timeout(first_try.header);
      const auto sent = drain();
      ASSERT_EQ(sent.size(), 1U);
      EXPECT_EQ(sent[0].header.method, Method::get);
      scheduler.on_response(answer_to(sent[0]), now);
      std::vector<SmpOutcome> outcomes;
      for (const Completion& each : std::exchange(scheduler.completions(), {}))
        outcomes.push_back(each.result.outcome);
      EXPECT_EQ(outcomes,
                (std::vector{SmpOutcome::timed_out, SmpOutcome::dropped, SmpOutcome::ok}));
    }
  }
}

TEST_F(Scheduling, TheClassDecidesTheQueuePairAndOnlySmpsGetAnMKey) {
  scheduler.keys().set_history(KeyHistory({0x77}));
  for (const auto& [management_class, queue_pair] : {std::pair(0x01, 0U), std::pair(0x21, 1U)}) {
    MadRequest request = request_in(management_class, 9);
    request.sl = Sl{3};
    scheduler.submit(0, epoch, request);
    const Transmission sent = scheduler.next(now).value();
    EXPECT_EQ(sent.to.queue_pair, queue_pair);
    EXPECT_EQ(sent.to.lid, Lid{9});
    EXPECT_EQ(sent.to.sl, Sl{3});
    EXPECT_EQ(decode<SmpPacket>(sent.mad).m_key, queue_pair == 0 ? 0x77U : 0U);
  }
}

TEST_F(Scheduling, UnansweredPollsTakeNoSlotFromARepairAndNoneStartsDuringOne) {
  for (const std::uint8_t management_class : {0x81, 0x04}) {
    now += Scheduler::poll_delay;
    for (unsigned node = 1; node <= 100; ++node)
      scheduler.submit(0, epoch, request_in(management_class, node), Priority::polling);
    const auto polls = drain();
    ASSERT_EQ(polls.size(), Window::narrowest);
    for (unsigned node = 1; node <= Window::narrowest; ++node)
      scheduler.submit(0, epoch, request_in(management_class, node, Method::set));
    const auto repair = drain();
    ASSERT_EQ(repair.size(), Window::narrowest);
    for (const SmpPacket& packet : polls) scheduler.on_response(answer_to(packet), now);
    EXPECT_TRUE(drain().empty());
    for (const SmpPacket& packet : repair) scheduler.on_response(answer_to(packet), now);
    EXPECT_EQ(drain().size(), Window::narrowest);
  }
}

TEST_F(Scheduling, CountersWaitForARepairButNotForSweepsThatNeverEnd) {
  const auto polls_beside_an_smp = [this] {
    scheduler.submit(0, epoch, request_of(1, 0));
    const auto sent = drain();
    for (const SmpPacket& packet : sent) scheduler.on_response(answer_to(packet), now);
    return sent.size() - 1;
  };
  scheduler.submit(0, epoch, request_in(0x04, 2), Priority::polling);
  EXPECT_EQ(polls_beside_an_smp(), 0U);
  now += Scheduler::poll_delay / 2;
  EXPECT_TRUE(drain().empty());
  EXPECT_TRUE(scheduler.has_polls());
  now += Scheduler::poll_delay / 2;
  scheduler.on_response(answer_to(drain().at(0)), now);

  scheduler.submit(0, epoch, request_in(0x04, 2), Priority::polling);
  const Instant began = now;
  while (polls_beside_an_smp() == 0 && now < began + 1min) now += 10ms;
  EXPECT_EQ(now - began, Scheduler::poll_turn);
}

TEST_F(Scheduling, AnAnswerToAnotherQuestionIsNotTaken) {
  scheduler.submit(0, epoch, request_of(1, 0));
  SmpPacket wrong = drain().at(0);
  wrong.header.modifier = 99;
  scheduler.on_response(answer_to(wrong), now);
  EXPECT_TRUE(scheduler.completions().empty());
  EXPECT_EQ(drain().size(), 1U);
}

TEST_F(Scheduling, EveryRequestEndsOnceWhateverTheWireDoes) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    const SchedulerSettings settings{.max_wire_smps = 1 + seed % 20,
                                     .max_wire_smps_per_node = 1 + seed % 3};
    scheduler.configure(settings);
    std::map<std::uint64_t, int> ends;
    for (unsigned number = 0; number < 200; ++number) {
      MadRequest request = request_of(1 + random() % 8, number);
      request.mad[offsetof(MadHeader, management_class)] =
          std::array{0x81, 0x81, 0x21}[random() % 3];
      request.slow = random() % 20 == 0;
      scheduler.submit(0, epoch, request, random() % 3 == 0 ? Priority::polling : Priority::normal);
      ends[request.tag] = 0;
    }
    std::vector<SmpPacket> wire;
    for (auto sent = drain(); scheduler.in_flight() > 0 || scheduler.has_polls(); sent = drain()) {
      ASSERT_LE(scheduler.smps().in_flight(), settings.max_wire_smps);
      wire.insert(wire.end(), sent.begin(), sent.end());
      if (wire.empty()) {
        scheduler.expire(now += 1s);
        continue;
      }
      std::swap(wire.back(), wire[random() % wire.size()]);
      const SmpPacket packet = wire.back();
      const unsigned fate = random() % 10;
      if (fate != 0) wire.pop_back();
      if (fate == 1) scheduler.on_timeout(packet.header);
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
