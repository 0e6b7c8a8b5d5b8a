#include "control/tap.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "control/answers/request.hpp"
#include "control/recorder/event_json.hpp"
#include "core/inspect/reply_timer.hpp"
#include "messages/events/fabric.hpp"
#include "messages/events/sweep.hpp"
#include "messages/events/traces.hpp"

namespace weft::control {
namespace {

using ::testing::ElementsAre;

class TapTest : public ::testing::Test {
 protected:
  static TapTerms terms(std::string_view fields) {
    return TapTerms::of(Request(fmt::format(R"({{"version":1,"command":"tap"{}}})", fields)),
                        nullptr);
  }
  Tap::Id subscribe(std::string_view fields = {}) { return tap.subscribe(terms(fields)).value(); }

  template <EventBody T>
  void publish(const T& body, std::size_t times = 1) {
    TapInbox::Batch batch;
    while (batch.events.size() < times) batch.events.emplace_back(body).sequence = ++sequence;
    tap.publish(std::move(batch));
  }

  /// The sequence number of each line, or for a loss its count below zero.
  std::vector<std::int64_t> read(Tap::Id id, std::size_t bytes = SIZE_MAX) {
    std::vector<std::int64_t> numbers;
    std::istringstream lines(tap.take(id, bytes));
    for (std::string line; std::getline(lines, line);) {
      const Json json = Json::parse(line);
      numbers.push_back(json.value("sequence", -json.value("lost", std::int64_t{0})));
    }
    return numbers;
  }

  Tap tap;
  std::uint64_t sequence = 0;
};

const LinkLost lost_link{{{Guid{0x10'0001}, "leaf-1 rack 4", 3}, {Guid{0x10'0002}, "spine-2", 1}}};

TEST_F(TapTest, FiltersByTopicNodeAndSeverity) {
  const auto all = subscribe();
  const auto sweeps = subscribe(R"(,"topics":["sweep"])");
  const auto warnings = subscribe(R"(,"severity":"warning")");
  const auto by_word = subscribe(R"(,"nodes":["leaf-1"])");
  const auto by_guid = subscribe(R"(,"nodes":["0x100003","0x100002"])");
  publish(SweepStarted{"a trap"});
  publish(lost_link);
  publish(NodeLost{{Guid{0x10'0003}, "leaf-10"}});
  publish(NodeLost{{Guid{0x10'0004}, "0x100003"}});
  publish(MadSeen{});
  EXPECT_THAT(read(all), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(read(sweeps), ElementsAre(1));
  EXPECT_THAT(read(warnings), ElementsAre(2));
  EXPECT_THAT(read(by_word), ElementsAre(2));
  EXPECT_THAT(read(by_guid), ElementsAre(2, 3));
}

TEST_F(TapTest, ReplaysTheLastEventsThatFitAndForgetsOldOnes) {
  publish(lost_link);
  publish(SweepStarted{}, TapTerms::history_size - 3);
  publish(lost_link, 3);
  const auto two = subscribe(R"(,"topics":"links","history":2)");
  const auto past = subscribe(R"(,"topics":"links","history":99,"follow":false)");
  publish(lost_link);
  EXPECT_THAT(read(two), ElementsAre(4096, 4097, 4098));
  EXPECT_THAT(read(past), ElementsAre(4095, 4096, 4097));
}

TEST_F(TapTest, ResumesAfterAPositionAndCountsWhatIsGone) {
  publish(SweepStarted{}, TapTerms::history_size);
  publish(lost_link, 3);
  const auto after = [&](std::uint64_t position) {
    return read(subscribe(fmt::format(R"(,"topics":"links","after":{})", position)));
  };
  EXPECT_THAT(after(first_position() + 4098), ElementsAre(4099));
  EXPECT_THAT(after(first_position() + 4099), ElementsAre());
  EXPECT_THAT(after(first_position() + 1), ElementsAre(-2, 4097, 4098, 4099));
  EXPECT_THAT(after(first_position() - 5), ElementsAre(-3, 4097, 4098, 4099));
}

TEST_F(TapTest, ASlowSubscriberLosesTheOldestOfItsOwnEventsAndIsToldHowMany) {
  const auto slow = subscribe(R"(,"topics":"links")");
  const auto other = subscribe(R"(,"topics":"sweep")");
  publish(lost_link, Tap::queue_size + 7);
  publish(SweepStarted{});
  EXPECT_THAT(read(slow, 100), ElementsAre(-7, 8));
  EXPECT_THAT(read(slow, 100), ElementsAre(9));
  EXPECT_THAT(read(other), ElementsAre(Tap::queue_size + 8));
  EXPECT_EQ(tap.lost(), 7U);
}

TEST_F(TapTest, AFloodOfMadsCostsOtherSubscribersNothing) {
  const auto ordinary = subscribe();
  const auto tracer = subscribe(R"(,"topics":"mads")");
  TapInbox inbox;
  for (std::size_t count = 0; count < TapInbox::capacity + 5; ++count)
    inbox.add_trace(Event(MadSeen{}));
  inbox.add(std::array{Event(lost_link)}, 0);
  tap.publish(inbox.take());
  EXPECT_THAT(read(ordinary), ElementsAre(0));
  EXPECT_THAT(read(tracer, 100), ElementsAre(-5, 1));
}

TEST_F(TapTest, TracesAreWantedOnlyWhileAFewSubscribe) {
  subscribe();
  EXPECT_FALSE(tap.wants(Topic::mads) || tap.wants(Topic::messages));
  std::vector<Tap::Id> tracers;
  while (const auto id = tap.subscribe(terms(R"(,"topics":"mads")"))) tracers.push_back(*id);
  EXPECT_EQ(tracers.size(), Tap::most_tracers);
  EXPECT_TRUE(tap.wants(Topic::mads));
  for (const Tap::Id id : tracers) tap.unsubscribe(id);
  EXPECT_FALSE(tap.wants(Topic::mads));
}

TEST(ReplyTimer, TimesEachReplyFromItsOwnRequest) {
  using namespace std::chrono_literals;
  const auto mad = [](unsigned lid, Method method) {
    const MadHeader header{
        .management_class = ManagementClass::administration, .method = method, .transaction_id = 7};
    return MadPacket{{.lid = static_cast<Lid>(lid)},
                     {bytes_of(header).begin(), bytes_of(header).end()}};
  };
  ReplyTimer timer;
  const Instant start{};
  timer.on_received(mad(1, Method::get), start);
  timer.on_received(mad(2, Method::get), start + 1s);
  timer.on_received(mad(3, Method::report_response), start);
  for (const unsigned lid : {2, 1, 1, 3})
    timer.on_sent(mad(lid, Method::get_response), start + 1002ms);
  EXPECT_EQ(timer.requests(), 2U);
  EXPECT_THAT(timer.histogram().counts, ElementsAre(0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0));
  EXPECT_DOUBLE_EQ(timer.histogram().seconds, 1.004);
}

}  // namespace
}  // namespace weft::control
