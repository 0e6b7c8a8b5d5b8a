#pragma once

#include "apps/weft/client.hpp"

namespace weft::cli {

inline constexpr CommandOption pattern_option{
    "pattern", "PATTERN", "A job's traffic: ring (the default), all-to-all, tree or pairs=FILE."};

/// Puts `--pattern` into a request, with the text of the file that it names.
void add_pattern(const Invocation& invocation, Json& request);

/// What fitting gains a job, in whole lines.
void show_job_gain(const Json& job, std::ostream& out);
/// The same for the jobs of a plan.
void show_planned_jobs(const Json& plan, std::ostream& out);

}  // namespace weft::cli
