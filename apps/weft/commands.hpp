#pragma once

#include "apps/weft/command.hpp"

namespace weft::cli {

Command status_command();
Command health_command();
Command tap_command();
Command history_command();
Command diff_command();
Command counters_command();
Command top_command();
Command path_command();
Command plan_command();
Command qos_command();
Command nodes_command();
Command servers_command();
Command switches_command();
Command links_command();
Command cabling_command();
Command topology_command();
Command port_command();
Command partitions_command();
Command partition_command();
Command groups_command();
Command isolation_command();
Command sweep_command();
Command reload_command();
Command drain_command();
Command undrain_command();
Command disable_command();
Command enable_command();
Command release_command();
Command reroute_command();
Command job_command();
Command jobs_command();
Command place_command();
Command handover_command();
Command torus_config_command();
Command report_command();
Command completion_command();

/// Every command, in the order of the help.
inline std::vector<Command> all_commands() {
  return {status_command(),    health_command(),       tap_command(),     path_command(),
          plan_command(),      history_command(),      diff_command(),    counters_command(),
          top_command(),       qos_command(),          nodes_command(),   servers_command(),
          switches_command(),  links_command(),        port_command(),    partitions_command(),
          groups_command(),    isolation_command(),    cabling_command(), topology_command(),
          sweep_command(),     reload_command(),       drain_command(),   undrain_command(),
          disable_command(),   enable_command(),       release_command(), reroute_command(),
          handover_command(),  job_command(),          jobs_command(),    place_command(),
          partition_command(), torus_config_command(), report_command(),  completion_command()};
}

}  // namespace weft::cli
