#include "core/stages/qos/arbitration.hpp"

#include <algorithm>

namespace weft {
namespace {

unsigned packets_per_round(const VlArbTable& table, VlBits vls, Mtu mtu) {
  unsigned packets = 0;
  for (const VlArbEntry entry : table) {
    if (entry.weight != 0 && (vls & vl_bit(entry.vl)) != 0)
      packets += packets_per_turn(entry.weight, mtu);
  }
  return packets;
}

/// The most packets of one table between two turns of a VL; none if it has no turn there.
std::optional<unsigned> longest_gap(const VlArbTable& table, Vl vl, VlBits busy, Mtu mtu) {
  if (packets_per_round(table, vl_bit(vl), mtu) == 0) return std::nullopt;
  unsigned longest = 0;
  unsigned gap = 0;
  // Twice, for the gap that goes round the table's end.
  for (std::size_t at = 0; at < 2 * table.size(); ++at) {
    const VlArbEntry entry = table[at % table.size()];
    if (entry.weight == 0 || (entry.vl != vl && (busy & vl_bit(entry.vl)) == 0)) continue;
    gap = entry.vl == vl ? 0 : gap + packets_per_turn(entry.weight, mtu);
    longest = std::max(longest, gap);
  }
  return longest;
}

}  // namespace

double part_of_link(const Arbitration& arbitration, VlBits vls, VlBits busy, Mtu mtu) {
  const unsigned all_high = packets_per_round(arbitration.high, busy, mtu);
  const unsigned all_low = packets_per_round(arbitration.low, busy, mtu);
  const double turn = high_packets_per_low(arbitration.high_limit, mtu);
  double high_part = turn / (turn + 1);
  if (all_low == 0 || arbitration.high_limit == Arbitration::unlimited) high_part = 1;
  if (all_high == 0) high_part = 0;
  return high_part * packets_per_round(arbitration.high, vls & busy, mtu) / std::max(all_high, 1U) +
         (1 - high_part) * packets_per_round(arbitration.low, vls & busy, mtu) /
             std::max(all_low, 1U);
}

std::optional<unsigned> longest_wait(const Arbitration& arbitration, Vl vl, VlBits busy, Mtu mtu) {
  const VlBits others = busy & ~vl_bit(vl);
  const unsigned turn = high_packets_per_low(arbitration.high_limit, mtu);
  if (const auto gap = longest_gap(arbitration.high, vl, busy, mtu))
    return *gap + (packets_per_round(arbitration.low, others, mtu) == 0 ? 0 : *gap / turn + 1);
  const auto gap = longest_gap(arbitration.low, vl, busy, mtu);
  if (!gap || packets_per_round(arbitration.high, others, mtu) == 0) return gap;
  if (arbitration.high_limit == Arbitration::unlimited) return std::nullopt;
  return *gap + (*gap + 1) * turn;
}

}  // namespace weft
