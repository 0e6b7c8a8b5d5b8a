#include "core/inspect/vl_share.hpp"

namespace weft {
namespace {

constexpr std::uint8_t unlimited_high = 255;

/// The weights of one VL, and of all.
std::pair<unsigned, unsigned> weights_in(const VlArbTable& table, Vl vl) {
  std::pair<unsigned, unsigned> sums;
  for (const VlArbEntry entry : table) {
    if (entry.vl == drop_vl) continue;
    if (entry.vl == vl) sums.first += entry.weight;
    sums.second += entry.weight;
  }
  return sums;
}

}  // namespace

VlShare vl_share(const Arbitration& arbitration, Vl vl, Mtu mtu) {
  const auto [high, all_high] = weights_in(arbitration.high, vl);
  const auto [low, all_low] = weights_in(arbitration.low, vl);
  const double packets = std::max(1U, arbitration.high_limit * 4096U / bytes_in(mtu));
  double high_part = packets / (packets + 1);
  if (all_low == 0 || arbitration.high_limit == unlimited_high) high_part = 1;
  if (all_high == 0) high_part = 0;
  return {
      high, low,
      high_part * high / std::max(all_high, 1U) + (1 - high_part) * low / std::max(all_low, 1U)};
}

}  // namespace weft
