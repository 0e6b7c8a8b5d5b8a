#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace weft::sim {

/// A channel whose first packet waits for credits.
struct BlockedChannel {
  /// The blocks of its receiver's buffer that may stay taken if that packet is ever to be sent.
  std::int64_t tolerated = 0;
  /// The blocks that its waiting packets take in the buffers of the channels that they came by.
  std::map<std::uint32_t, std::int64_t> holds;
};

/// A cycle of channels, by their keys, none of which could send even if all other packets left.
std::vector<std::uint32_t> find_deadlock(std::map<std::uint32_t, BlockedChannel> blocked);

}  // namespace weft::sim
