#pragma once

#include "core/stages/routing/jobs/job_flows.hpp"

namespace weft {

/// Picks `count` of the candidates, which are at least so many, and returns their places in the
/// order of a ring that crosses few links. Of equal choices it takes the one that leaves the fewest
/// free servers on the switches that it uses. A server that is slower than most, or whose switch
/// has no link with room for it under `loads`, is taken only if there is no other.
std::vector<std::size_t> place_job(const SwitchGraph& graph,
                                   std::span<const ComputeJob::Server> candidates,
                                   std::span<const double> loads, std::size_t count);

}  // namespace weft
