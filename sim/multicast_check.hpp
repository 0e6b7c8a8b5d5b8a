#pragma once

#include "sim/channel_graph.hpp"
#include "sim/checker.hpp"

namespace weft::sim {

/// The checker's part for the multicast tables of these switches. A tree is sound if all its links
/// are Active, and a packet from any receiver reaches every other exactly once.
void check_multicast(const Fabric& fabric, std::span<const NodeIndex> switches,
                     std::optional<Sl> sl, ChannelGraph& graph, CheckReport& report);

}  // namespace weft::sim
