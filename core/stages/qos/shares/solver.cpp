#include "core/stages/qos/shares/solver.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weft {
namespace {

/// A longer round is not worth a smaller error than this.
constexpr double close_enough = 0.0025;

/// The high table has at least every second packet, so a lower bound needs the low table.
bool goes_first(const ShareRequest& request, ShareMeans means) {
  return request.low_latency && request.low_latency->percent >= 50 && means.high_entries > 0;
}

/// A path's MTU may be less than a link's. Adapters go down to 1024 bytes in practice.
std::vector<Mtu> likely_packet_sizes(Mtu mtu) {
  std::vector<Mtu> sizes{mtu};
  while (sizes.back() > Mtu::bytes_1024) sizes.push_back(static_cast<Mtu>(raw(sizes.back()) - 1));
  return sizes;
}

constexpr unsigned divided_up(unsigned whole, unsigned part) { return (whole + part - 1) / part; }

/// SLs that cannot be told apart at this port.
struct Claim {
  VlBits vls = 0;
  double part = 0;
  /// For each of its VLs, in one round of the table.
  unsigned packets = 1;

  unsigned width() const { return std::popcount(vls); }
};

class ShareSolver {
 public:
  ShareSolver(const ShareRequest& request, const VlsBySl& vls, ShareMeans means)
      : means_(means),
        sizes_(likely_packet_sizes(means.mtu)),
        longest_turn_(packets_per_turn(255, means.mtu)) {
    for (const SlPercent& share : request.shares) claim(vls[raw(share.sl)], share.percent / 100.0);
    if (request.low_latency) take_low_latency(request, vls[raw(request.low_latency->sl)]);
    // An engine may have VLs that no named SL uses. They are not to starve.
    for (const VlBits each : vls) spare_ |= each & ~(claimed() | urgent_ | first_);
  }

  Arbitration solve() && {
    std::pair<bool, double> best_score{true, 2};
    Arbitration best;
    do {
      const Arbitration candidate = lay_out();
      const std::pair score{exceeds_bound(candidate), error_of(candidate)};
      if (score < best_score) {
        best_score = score;
        best = candidate;
      }
    } while (best_score > std::pair{false, close_enough} && add_packet());
    return best;
  }

 private:
  void claim(VlBits vls, double part) {
    if (vls == 0) return;
    Claim merged{vls, part};
    for (const Claim& other : claims_) {
      if ((other.vls & vls) != 0)
        merged = {VlBits(merged.vls | other.vls), merged.part + other.part};
    }
    std::erase_if(claims_, [vls](const Claim& other) { return (other.vls & vls) != 0; });
    claims_.push_back(merged);
  }

  VlBits claimed() const {
    VlBits all = 0;
    for (const Claim& each : claims_) all |= each.vls;
    return all;
  }

  void take_low_latency(const ShareRequest& request, VlBits vls) {
    if ((vls & claimed()) != 0) return claim(vls, 0);
    bound_ = request.low_latency->percent / 100.0;
    const bool fits_high = goes_first(request, means_) && std::popcount(vls) <= means_.high_entries;
    (fits_high ? first_ : urgent_) = vls;
  }

  /// The entries that the shares need if none sends more than `turn` packets.
  unsigned entries_at(unsigned turn) const {
    unsigned entries = std::popcount(spare_);
    for (const Claim& each : claims_) entries += each.width() * divided_up(each.packets, turn);
    return entries;
  }

  /// Lengthens the round for the claim that is furthest behind. False if the table is full.
  bool add_packet() {
    if (claims_.empty()) return false;
    ++std::ranges::max_element(claims_, {}, [](const Claim& each) {
        return each.part / (each.width() * (each.packets + 0.5));
      })->packets;
    return entries_at(longest_turn_) + std::popcount(urgent_) <= means_.low_entries;
  }

  /// Whole multiples of the MTU keep their proportions with smaller packets, and on a device that
  /// does not count headers.
  std::uint8_t weight_for(unsigned packets) const {
    const unsigned each = weight_of_packet(means_.mtu);
    return std::min(std::max(packets * (each - 1), (packets - 1) * each + 1), 255U);
  }

  /// As many turns as the bound allows, since each shortens the wait.
  unsigned urgent_turns() const {
    if (urgent_ == 0) return 0;
    const unsigned width = std::popcount(urgent_);
    unsigned packets = 0;
    for (const Claim& each : claims_) packets += each.width() * each.packets;
    const auto allowed = static_cast<unsigned>(packets * bound_ / (1 - bound_) / width + 1e-9);
    const unsigned room =
        means_.low_entries - std::min<unsigned>(entries_at(longest_turn_), means_.low_entries);
    return std::max(std::min(allowed, room / width), 1U);
  }

  Arbitration lay_out() const {
    const unsigned turns = urgent_turns();
    unsigned turn = 1;
    while (turn < longest_turn_ &&
           entries_at(turn) + turns * std::popcount(urgent_) > means_.low_entries)
      ++turn;
    // Each VL's entries are spread evenly over the round, which keeps bursts and waits short.
    std::vector<std::pair<double, VlArbEntry>> placed;
    const auto spread = [&](VlBits vls, unsigned packets, unsigned entries) {
      for (std::uint8_t vl = 0; vl < raw(drop_vl); ++vl) {
        for (unsigned n = 0; n < entries && (vls & vl_bit(Vl{vl})) != 0; ++n) {
          const unsigned now = packets * (n + 1) / entries - packets * n / entries;
          placed.emplace_back((n + 0.5) / entries, VlArbEntry{Vl{vl}, weight_for(now)});
        }
      }
    };
    for (const Claim& each : claims_)
      spread(each.vls, each.packets, divided_up(each.packets, turn));
    spread(urgent_, turns, turns);
    spread(spare_, 1, 1);
    std::ranges::sort(placed, {}, [](const auto& each) {
      return std::pair{each.first, each.second.vl};
    });
    Arbitration result = high_priority();
    for (std::size_t at = 0; at < std::min(placed.size(), result.low.size()); ++at)
      result.low[at] = placed[at].second;
    return result;
  }

  Arbitration high_priority() const {
    Arbitration result;
    if (first_ == 0) return result;
    std::size_t at = 0;
    for (std::uint8_t vl = 0; vl < raw(drop_vl); ++vl) {
      if ((first_ & vl_bit(Vl{vl})) != 0) result.high[at++] = {Vl{vl}, weight_for(1)};
    }
    // The smallest packets give the high table the most.
    const auto part_at = [this](unsigned limit) {
      const double packets = high_packets_per_low(limit, sizes_.back());
      return packets / (packets + 1);
    };
    while (part_at(result.high_limit + 1) <= bound_ + 1e-9) ++result.high_limit;
    return result;
  }

  bool exceeds_bound(const Arbitration& candidate) const {
    return urgent_ != 0 &&
           part_of_link(candidate, urgent_, urgent_ | claimed(), means_.mtu) > bound_ + 1e-9;
  }

  double error_of(const Arbitration& candidate) const {
    double worst = 0;
    for (const Mtu size : sizes_) {
      for (const Claim& each : claims_) {
        const double part = part_of_link(candidate, each.vls, claimed(), size);
        worst = std::max(worst, std::abs(part - each.part));
      }
    }
    return worst;
  }

  ShareMeans means_;
  std::vector<Mtu> sizes_;
  unsigned longest_turn_;
  std::vector<Claim> claims_;
  /// The low-latency SL's VLs: in the high table, or else with frequent turns in the low one.
  VlBits first_ = 0;
  VlBits urgent_ = 0;
  VlBits spare_ = 0;
  double bound_ = 0;
};

}  // namespace

VlsBySl vls_by_sl(std::span<const Sl2VlMap> maps, const QosHooks& hooks) {
  VlsBySl on_the_wire{};
  for (const Sl2VlMap& map : maps) {
    for (std::uint8_t sl = 0; sl < sl_count; ++sl) on_the_wire[sl] |= vl_bit(map[Sl{sl}]);
  }
  VlsBySl vls{};
  for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
    for (unsigned rest = hooks.engine_sls(Sl{sl}); rest != 0; rest &= rest - 1)
      vls[sl] |= on_the_wire[std::countr_zero(rest)];
  }
  return vls;
}

unsigned vls_to_give(const ShareRequest& request, unsigned data_vls, ShareMeans means) {
  if (means.low_entries == 0) return 1;
  return std::min(data_vls, means.low_entries + (goes_first(request, means) ? 1U : 0U));
}

Arbitration arbitrate_shares(const ShareRequest& request, const VlsBySl& vls, ShareMeans means) {
  means.low_entries = std::min<std::size_t>(means.low_entries, VlArbTable{}.size());
  return ShareSolver(request, vls, means).solve();
}

}  // namespace weft
