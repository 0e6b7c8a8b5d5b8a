#pragma once

#include <optional>
#include <string>

#include "core/fabric/topology/topology.hpp"

namespace weft {

/// A rate code of the SA. The codes are not in order of speed: compare with `megabits`.
enum class Rate : std::uint8_t {
  gbps_2_5 = 2,
  gbps_10,
  gbps_30,
  gbps_5,
  gbps_20,
  gbps_40,
  gbps_60,
  gbps_80,
  gbps_120,
  gbps_14,
  gbps_56,
  gbps_112,
  gbps_168,
  gbps_25,
  gbps_100,
  gbps_200,
  gbps_300,
  gbps_28,
  gbps_50,
  gbps_400,
  gbps_600,
  gbps_800,
  gbps_1200,
};

/// The speed in Mb/s; 0 for a code that means none.
unsigned megabits(Rate rate);
inline bool is_valid(Rate rate) { return megabits(rate) != 0; }
/// The fastest rate of at most this many Mb/s.
std::optional<Rate> rate_at_most(unsigned megabits);
/// `2.5 Gb/s`.
std::string to_string(Rate rate);

/// The lanes of the widest width in a LinkWidth field.
unsigned most_lanes(std::uint8_t widths);

/// The rate at which a port's link has trained, from its active width and speed.
Rate link_rate(const Topology& topology, PortIndex port);

}  // namespace weft
