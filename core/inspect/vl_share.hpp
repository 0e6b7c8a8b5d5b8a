#pragma once

#include "core/stages/qos/arbitration.hpp"

namespace weft {

/// What a port's arbitration gives one VL.
struct VlShare {
  /// The sums of its weights in the two tables.
  unsigned high_weight = 0;
  unsigned low_weight = 0;
  /// Its part of the link while every VL has packets of the full MTU waiting.
  double share = 0;
};

/// The high table sends `high_limit` times 4 KB, and at least one packet, for each packet of the
/// low table; a limit of 255 leaves the low table nothing. Weights count in whole packets.
VlShare vl_share(const Arbitration& arbitration, Vl vl, Mtu mtu);

}  // namespace weft
