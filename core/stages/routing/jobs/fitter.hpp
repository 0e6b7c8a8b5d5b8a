#pragma once

#include "core/stages/routing/jobs/job_flows.hpp"
#include "core/stages/routing/proof.hpp"

namespace weft {

/// What may be done to a job's flows.
enum class Freedom : std::uint8_t {
  /// They stay as they are.
  none,
  /// They may move, to relieve an overloaded link.
  to_relieve,
  /// The job is new, so they may also move to leave room for later jobs.
  full,
};

/// Gives flows the paths that leave the busiest link least loaded, as far as a bounded search finds
/// them. `freedoms` is by job. Every path is proven, and the result depends on the arguments alone.
void fit_flows(JobTraffic& traffic, std::span<const Freedom> freedoms, const Routes& plain,
               const Proof& proof);

}  // namespace weft
