#pragma once

#include <optional>
#include <string>

#include "core/fabric/topology/topology.hpp"

namespace weft {

/// The signalling rate of one lane.
enum class LaneSpeed : std::uint8_t { sdr, ddr, qdr, fdr10, fdr, edr, hdr, ndr, xdr };

/// `SDR` to `XDR`.
std::string_view to_string(LaneSpeed speed);
/// The speed with this name, in either letter case.
std::optional<LaneSpeed> parse_lane_speed(std::string_view name);
/// The nominal rate of one lane in Mb/s. PortInfo shows FDR10 as QDR, and they count the same.
unsigned megabits(LaneSpeed speed);

/// The width and the speed of a link.
struct LinkSpeed {
  std::uint8_t lanes = 4;
  LaneSpeed speed = LaneSpeed::sdr;

  unsigned megabits() const { return lanes * weft::megabits(speed); }
  /// `4xEDR`.
  std::string name() const;
  bool operator==(const LinkSpeed&) const = default;
};

/// What a port's link has trained at.
LinkSpeed active_speed(const Topology& topology, PortIndex port);
/// The best that both ends of a cabled port have enabled. Ports that also offer 8x or 12x run at 4x
/// on an ordinary cable, so it is no wider than that.
LinkSpeed allowed_speed(const Topology& topology, PortIndex port);
/// Whether a port's fields for XDR are valid.
bool knows_xdr(const Topology& topology, PortIndex port);

/// Whether two ports of one node, or one port at two times, have the same `active_speed`.
inline bool same_rate(const PortInfo& a, const PortInfo& b) {
  return a.width_active == b.width_active && a.speed_active == b.speed_active &&
         a.extended_speed_active == b.extended_speed_active &&
         a.extended_speed2_active == b.extended_speed2_active;
}

}  // namespace weft
