#pragma once

#include "config/command_line.hpp"
#include "control/answers/fabric_state.hpp"
#include "control/answers/request.hpp"

namespace weft::control {

/// The fields of a request for a plan.
inline constexpr auto plan_fields = std::to_array<std::string_view>(
    {"fail", "drain", "reload", "config", "partitions", "qos_policy", "routing_engine", "map",
     "allow_loss", "disable", "enable", "release", "reroute", "takeover", "job", "pattern", "pairs",
     "pairs_file"});

/// Whether the plan reads configuration files.
bool reads_files(const Request& request);

/// A daemon's command line with the files and the engine that a request names in place of its own.
CommandLine changed_line(CommandLine line, const Request& request, Diagnostics& diagnostics);

/// What a plan starts from, and the configuration that it tries.
struct PlanTerms {
  /// Without a view, the plan is that of bringing the fabric up.
  FabricState state;
  DryRun dry_run;
  /// Null if its files have errors.
  std::shared_ptr<const Configuration> configuration;
  Diagnostics diagnostics;
};

/// The answer to `plan`.
Json make_plan(PlanTerms terms, const Request& request);

/// The same for a topology file or a generated topology, which is first brought up in a dry run:
/// with `base_config` if there is one, else with the request's `config`.
Json plan_for_file(const std::string& fabric, const std::optional<std::string>& base_config,
                   const Request& request);

}  // namespace weft::control
