#include "transport/gathering.hpp"

#include <algorithm>

namespace weft {
namespace {

/// After this many SA requests at once, the next gather. Handling those counts towards the pause.
constexpr std::size_t sa_burst_size = 4;
constexpr std::chrono::microseconds sa_pause{600};
/// Answers gather only while the fabric has work for longer. How many came at once says nothing of
/// that: a thread that never pauses gets only small batches.
constexpr std::uint16_t least_awaited = 16;
constexpr std::chrono::nanoseconds pause_per_answer{1'500};

bool is_for_the_sa(const ReceivedMad& mad) {
  return mad.packet.header().management_class == ManagementClass::administration;
}

}  // namespace

Gathering::Gathering(std::span<const ReceivedMad> batch)
    : is_sa_burst_(batch.size() >= sa_burst_size && std::ranges::all_of(batch, is_for_the_sa)) {
  for (const ReceivedMad& mad : batch) {
    const MadHeader header = mad.packet.header();
    if (is_response(header.method)) has_answers_[queue_pair_of(header.management_class)] = true;
  }
}

Instant Gathering::end(Instant began, Instant handled, const AwaitedAnswers& awaited) const {
  if (is_sa_burst_) return began + sa_pause;
  // A sweep does not wait for the answers to polls.
  const std::uint16_t count = has_answers_[0] ? awaited[0] : has_answers_[1] ? awaited[1] : 0;
  return count < least_awaited ? handled : handled + count * pause_per_answer;
}

}  // namespace weft
