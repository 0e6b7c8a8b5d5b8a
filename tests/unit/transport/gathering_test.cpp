#include "transport/gathering.hpp"

#include <gtest/gtest.h>

#include "core/fabric/mad/performance.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

ReceivedMad mad_of(ManagementClass management_class, Method method) {
  ReceivedMad mad;
  mad.packet.bytes.resize(mad_size);
  encode(MadHeader{.management_class = management_class, .method = method}, mad.packet.bytes);
  return mad;
}

Duration pause_after(const std::vector<ReceivedMad>& batch, AwaitedAnswers awaited) {
  return Gathering(batch).end({}, {}, awaited) - Instant{};
}

TEST(Gathering, AnswersGatherOnlyWhileManyOfTheirKindAreAwaited) {
  const ReceivedMad smp = mad_of(ManagementClass::directed_route, Method::get_response);
  const ReceivedMad poll = mad_of(performance_class, Method::get_response);
  EXPECT_GT(pause_after({smp}, {128, 0}), pause_after({smp}, {32, 0}));
  EXPECT_GT(pause_after({smp}, {32, 0}), 0us);
  EXPECT_GT(pause_after({poll}, {0, 64}), 0us);
  EXPECT_EQ(pause_after(std::vector(100, smp), {4, 0}), 0us);
  EXPECT_EQ(pause_after({poll, smp}, {4, 64}), 0us);
  EXPECT_EQ(pause_after({poll}, {128, 0}), 0us);
}

TEST(Gathering, ALoneRequestCausesNoPause) {
  const ReceivedMad query = mad_of(ManagementClass::administration, Method::get);
  EXPECT_EQ(pause_after({query}, {128, 64}), 0us);
  EXPECT_EQ(pause_after({mad_of(ManagementClass::lid_routed, Method::trap)}, {128, 64}), 0us);
  EXPECT_GT(pause_after(std::vector(4, query), {}), 0us);
}

}  // namespace
}  // namespace weft
