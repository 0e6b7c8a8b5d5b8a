#pragma once

#include <optional>

#include "core/fabric/scheduling/smp_job.hpp"
#include "core/fabric/topology/port_id.hpp"

namespace weft {

/// The Get of NodeInfo through the cable of a reachable port. Nothing if no directed route is that
/// long. The cable has a queue of its own, so its silence stops no other.
std::optional<SmpRequest> probe_across(const Topology& topology, PortIndex exit);

/// Whose M_Key to try through a cable whose far end is unknown; 0 for nobody's. Turn 0 gives the
/// port that was there last. Later turns also give the switches that have such a cable too, since
/// the two may be one. No switch's key is sent to where a host has been.
Guid guess_far_end(const Topology& topology, PortIndex exit, const Neighbors& stored,
                   unsigned turn);

}  // namespace weft
