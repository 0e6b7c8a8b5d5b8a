#include "core/fabric/topology/link_speed.hpp"

#include "core/base/text.hpp"
#include "core/fabric/topology/rate.hpp"

namespace weft {
namespace {

constexpr std::array<std::string_view, 9> speed_names{"SDR", "DDR", "QDR", "FDR10", "FDR",
                                                      "EDR", "HDR", "NDR", "XDR"};

/// The fastest speed in the three fields that PortInfo spreads them over.
LaneSpeed fastest_of(const Topology& topology, PortIndex port, unsigned basic, unsigned extended,
                     unsigned extended2) {
  if (knows_xdr(topology, port) && (extended2 & extended_speed2::xdr) != 0) return LaneSpeed::xdr;
  if (topology.has_capability(port, capability::extended_speeds)) {
    if ((extended & extended_speed::ndr) != 0) return LaneSpeed::ndr;
    if ((extended & extended_speed::hdr) != 0) return LaneSpeed::hdr;
    if ((extended & extended_speed::edr) != 0) return LaneSpeed::edr;
    if ((extended & extended_speed::fdr) != 0) return LaneSpeed::fdr;
  }
  if ((basic & link_speed::qdr) != 0) return LaneSpeed::qdr;
  return (basic & link_speed::ddr) != 0 ? LaneSpeed::ddr : LaneSpeed::sdr;
}

LaneSpeed fastest_enabled(const Topology& topology, PortIndex port) {
  const PortInfo& info = topology.port(port).info;
  return fastest_of(topology, port, info.speed_enabled & info.speed_supported,
                    info.extended_speed_enabled & info.extended_speed_supported,
                    info.extended_speed2_enabled & info.extended_speed2_supported);
}

}  // namespace

std::string_view to_string(LaneSpeed speed) { return speed_names[raw(speed)]; }

std::optional<LaneSpeed> parse_lane_speed(std::string_view name) {
  for (std::size_t code = 0; code < speed_names.size(); ++code) {
    if (equal_ignoring_case(name, speed_names[code])) return static_cast<LaneSpeed>(code);
  }
  return std::nullopt;
}

unsigned megabits(LaneSpeed speed) {
  constexpr std::array<unsigned, 9> rates{2'500,  5'000,  10'000,  10'000, 14'000,
                                          25'000, 50'000, 100'000, 200'000};
  return rates[raw(speed)];
}

std::string LinkSpeed::name() const { return fmt::format("{}x{}", lanes, to_string(speed)); }

LinkSpeed active_speed(const Topology& topology, PortIndex port) {
  const PortInfo& info = topology.port(port).info;
  return {static_cast<std::uint8_t>(most_lanes(info.width_active)),
          fastest_of(topology, port, info.speed_active, info.extended_speed_active,
                     info.extended_speed2_active)};
}

LinkSpeed allowed_speed(const Topology& topology, PortIndex port) {
  constexpr unsigned usual_lanes = 4;
  const PortIndex peer = topology.port(port).peer;
  const unsigned lanes =
      most_lanes(topology.port(port).info.width_enabled & topology.port(peer).info.width_enabled);
  return {static_cast<std::uint8_t>(std::min(usual_lanes, lanes)),
          std::min(fastest_enabled(topology, port), fastest_enabled(topology, peer))};
}

bool knows_xdr(const Topology& topology, PortIndex port) {
  return topology.has_capability2(port, capability2::extended_speeds2);
}

}  // namespace weft
