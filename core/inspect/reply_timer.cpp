#include "core/inspect/reply_timer.hpp"

#include <algorithm>

namespace weft {
namespace {

constexpr unsigned timer_table_bits = 16;
/// A request that has waited this long has been dropped.
constexpr std::chrono::seconds longest_timed_wait{10};

/// Mixes the client's LID and transaction ID into all bits. A client numbers its requests in a row,
/// and those get places in a row, which saves a cache miss for each.
std::uint64_t transaction_key(const MadPacket& packet) {
  constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
  constexpr unsigned row_bits = 6;
  const std::uint64_t id = packet.header().transaction_id;
  const std::uint64_t row =
      ((id >> row_bits) * golden_ratio + raw(packet.address.lid)) * golden_ratio;
  return (row + (id % (1U << row_bits) << (64 - timer_table_bits))) | 1;
}

bool is_sa_message(const MadPacket& packet, bool response) {
  const MadHeader header = packet.header();
  return header.management_class == ManagementClass::administration &&
         is_response(header.method) == response;
}

}  // namespace

void ReplyTimer::on_received(const MadPacket& packet, Instant time) {
  if (!is_sa_message(packet, false)) return;
  ++requests_;
  waiting_.resize(1U << timer_table_bits);
  const std::uint64_t key = transaction_key(packet);
  Waiting& place = waiting_[key >> (64 - timer_table_bits)];
  if (place.key == 0 || time - place.arrival > longest_timed_wait) place = {key, time};
}

void ReplyTimer::on_sent(const MadPacket& packet, Instant time) {
  if (waiting_.empty() || !is_sa_message(packet, true)) return;
  const std::uint64_t key = transaction_key(packet);
  Waiting& place = waiting_[key >> (64 - timer_table_bits)];
  if (place.key != key) return;
  place.key = 0;
  const double seconds = std::chrono::duration<double>(time - place.arrival).count();
  ++histogram_.counts[std::ranges::lower_bound(bounds, seconds) - bounds.begin()];
  histogram_.seconds += seconds;
}

}  // namespace weft
