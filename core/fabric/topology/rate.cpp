#include "core/fabric/topology/rate.hpp"

#include "core/fabric/topology/link_speed.hpp"

namespace weft {
namespace {

constexpr std::array<unsigned, 25> speeds{
    0,       0,       2'500,  10'000,  30'000,  5'000,   20'000,   40'000,  60'000,
    80'000,  120'000, 14'000, 56'000,  112'000, 168'000, 25'000,   100'000, 200'000,
    300'000, 28'000,  50'000, 400'000, 600'000, 800'000, 1'200'000};

}  // namespace

unsigned megabits(Rate rate) { return raw(rate) < speeds.size() ? speeds[raw(rate)] : 0; }

std::optional<Rate> rate_at_most(unsigned megabits) {
  std::size_t best = 0;
  for (std::size_t code = 0; code < speeds.size(); ++code) {
    if (speeds[code] <= megabits && speeds[code] > speeds[best]) best = code;
  }
  return best == 0 ? std::nullopt : std::optional(static_cast<Rate>(best));
}

std::string to_string(Rate rate) { return fmt::format("{:g} Gb/s", megabits(rate) / 1000.0); }

unsigned most_lanes(std::uint8_t widths) {
  if ((widths & link_width::x12) != 0) return 12;
  if ((widths & link_width::x8) != 0) return 8;
  if ((widths & link_width::x4) != 0) return 4;
  return (widths & link_width::x2) != 0 ? 2 : 1;
}

Rate link_rate(const Topology& topology, PortIndex port) {
  return rate_at_most(active_speed(topology, port).megabits()).value_or(Rate::gbps_2_5);
}

}  // namespace weft
