#pragma once

#include "core/base/source_text.hpp"
#include "core/stages/routing/jobs/compute_job.hpp"

namespace weft {

/// Weft's own file `weft-jobs`. A job with a line that makes no sense gets a warning and is
/// skipped.
ComputeJobs parse_jobs(const SourceText& text, Diagnostics& diagnostics);
std::string format_jobs(const ComputeJobs& jobs);

}  // namespace weft
