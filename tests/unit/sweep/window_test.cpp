#include <gtest/gtest.h>

#include <map>
#include <random>

#include "core/fabric/scheduling/scheduler.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

/// One queue that all SMPs pass, as in the switch next to the SM.
struct Bottleneck {
  Duration service = 20us;
  int room = 1000;
  /// The share of SMPs that are lost whatever the queue holds.
  double loss = 0;
  /// The nodes below this number never answer.
  unsigned dead_nodes = 0;
};

struct Passage {
  RequestCounters counters;
  Duration took{};
  /// Over all SMPs that were sent.
  double mean_window = 0;
  std::uint32_t widest_window = 0;
  std::uint32_t narrowest_window = ~0U;
  bool narrowed = false;
};

constexpr unsigned passing_requests = 20'000;

/// Sends requests to a thousand nodes in virtual time, with losses reported as the kernel does.
Passage pass(const Bottleneck& way, const SchedulerSettings& settings = {}, unsigned seed = 1) {
  Scheduler scheduler;
  scheduler.configure(settings);
  for (unsigned number = 0; number < passing_requests; ++number) {
    const unsigned node = number % 1000;
    scheduler.submit(
        0, not_master,
        MadRequest::of({.node = Guid{node}, .smp = Smp::get(SmpAttribute::port_info, node)}));
  }
  std::mt19937 random(seed);
  std::bernoulli_distribution is_lost(way.loss);
  std::multimap<Instant, SmpPacket> events;
  Instant now;
  Instant idle_from;
  Passage passage;
  while (scheduler.completions().size() < passing_requests) {
    while (auto next = scheduler.next(now)) {
      auto packet = decode<SmpPacket>(next->mad);
      passage.mean_window += scheduler.smps().window();
      passage.narrowed |= scheduler.smps().window() < passage.widest_window;
      passage.widest_window = std::max(passage.widest_window, scheduler.smps().window());
      passage.narrowest_window = std::min(passage.narrowest_window, scheduler.smps().window());
      events.emplace(now + next->timeout, packet);
      if (idle_from - now >= way.service * way.room || is_lost(random) ||
          packet.header.modifier < way.dead_nodes)
        continue;
      idle_from = std::max(idle_from, now) + way.service;
      packet.header.method = Method::get_response;
      events.emplace(idle_from, packet);
    }
    // The daemon's timer.
    if (events.empty() || events.begin()->first > now + 50ms) {
      now += 50ms;
      continue;
    }
    const auto event = events.extract(events.begin());
    now = event.key();
    if (is_response(event.mapped().header.method)) {
      scheduler.on_response(bytes_of(event.mapped()), now);
    } else {
      scheduler.on_timeout(event.mapped().header);
    }
  }
  passage.counters = scheduler.smp_counters();
  passage.took = now - Instant();
  passage.mean_window /= static_cast<double>(passage.counters.sent);
  return passage;
}

TEST(Window, WidensToItsLimitAndNoFurtherWhileAllIsAnswered) {
  for (const std::uint32_t limit : {1U, 5U, 64U, 100U, 120U}) {
    const Passage passage = pass({}, {.max_wire_smps = limit});
    EXPECT_EQ(passage.widest_window, limit);
    EXPECT_EQ(passage.narrowest_window, std::min(limit, Window::narrowest));
    EXPECT_GT(passage.mean_window, 0.95 * limit);
  }
  EXPECT_EQ(pass({}, {.max_wire_smps = 0}).widest_window, Scheduler::widest_smp_window);
}

TEST(Window, NeverOpensFarOnAFabricThatTakesOnlyWhatOpenSmSends) {
  const Passage passage = pass({.service = 200us, .room = 4});
  EXPECT_LT(passage.widest_window, Window::opened_size);
  EXPECT_EQ(passage.counters.failures, 0U);
}

TEST(Window, NarrowsToABufferThatOverflows) {
  for (const int room : {4, 8, 16, 32}) {
    const Passage passage = pass({.service = 200us, .room = room});
    EXPECT_EQ(passage.counters.failures, 0U) << room;
    EXPECT_LT(passage.mean_window, room + 16);
    EXPECT_LT(passage.counters.retries, passing_requests / 40) << room;
    EXPECT_LT(passage.took, 1.2 * passing_requests * 200us) << room;
  }
}

TEST(Window, NarrowsBeforeAQueueMakesAnswersTimeOut) {
  const Passage passage = pass({.service = 2500us});
  EXPECT_EQ(passage.counters.retries, 0U);
  EXPECT_LT(passage.mean_window, 40);
}

TEST(Window, NarrowsFurtherWhereOneStepIsNotEnough) {
  EXPECT_LT(pass({.service = 10ms, .room = 18}).mean_window, 16);
}

TEST(Window, NarrowsWithoutRetriesToo) {
  const Passage passage = pass({.service = 200us, .room = 16}, {.transaction_retries = 0});
  EXPECT_LT(passage.mean_window, 48);
  EXPECT_LT(passage.counters.failures, passing_requests / 10);
}

TEST(Window, StaysWideWhereNarrowingDoesNotHelp) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    for (const double loss : {0.005, 0.02, 0.05, 0.15})
      EXPECT_GT(pass({.loss = loss}, {}, seed).mean_window, Window::opened_size)
          << loss << ", seed " << seed;
  }
}

TEST(Window, DeadNodesDoNotNarrowIt) {
  const Passage passage = pass({.dead_nodes = 50});
  EXPECT_FALSE(passage.narrowed);
  EXPECT_GT(passage.mean_window, Window::opened_size);
  EXPECT_EQ(passage.counters.failures, 50 * passing_requests / 1000);
}

}  // namespace
}  // namespace weft
