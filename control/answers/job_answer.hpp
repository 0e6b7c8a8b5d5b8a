#pragma once

#include "control/answers/fabric_state.hpp"
#include "control/answers/request.hpp"

namespace weft::control {

/// The equipment of a fabric, which a plan from a file has to work out first.
std::shared_ptr<const Inventory> inventory_of(const FabricState& fabric);

/// The job that a request describes by `pattern`, `pairs`, `pairs_file` and the host list in the
/// field `hosts`. It has no name yet.
ComputeJob job_of(const Request& request, const char* hosts, const FabricState& fabric);

/// The jobs, the oldest first, each with its predicted speed.
Json jobs_json(const FittedJobs& jobs, const Inventory& inventory);
/// One of them, or null.
Json job_json(const FittedJobs& jobs, std::string_view name, const Inventory& inventory);
/// The speeds of the jobs of `before`, with which those of `after` begin.
Json job_changes_json(const FittedJobs& before, const FittedJobs& after);

/// The answer to `place`.
Json suggest_hosts(const Request& request, const FabricState& fabric, const FittedJobs& jobs);

}  // namespace weft::control
