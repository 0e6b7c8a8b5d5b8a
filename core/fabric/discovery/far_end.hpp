#pragma once

#include "core/fabric/topology/port_id.hpp"

namespace weft {

/// Whose M_Key to try through a cable whose far end is unknown; 0 for nobody's. Turn 0 gives the
/// port that was there last. Later turns also give the switches that have such a cable too, since
/// the two may be one. No switch's key is sent to where a host has been.
Guid guess_far_end(const Topology& topology, PortIndex exit, const Neighbors& stored,
                   unsigned turn);

}  // namespace weft
