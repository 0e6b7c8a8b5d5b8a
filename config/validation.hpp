#pragma once

#include <functional>
#include <iosfwd>

#include "config/command_line.hpp"
#include "config/configuration.hpp"
#include "core/fabric/topology/topology.hpp"

namespace weft {

/// What a configuration would do to a fabric. With an error among the result it must not be used.
/// It includes all that `PKeyTables` and `CompiledPolicy` would report.
Diagnostics validate_against_fabric(const Configuration& configuration, const Topology& topology);

/// Checks the certificates and the key of a member of a cluster.
using ClusterCheck = std::function<void(const ClusterSettings&, Diagnostics&)>;

/// `weftd --check-config`: loads every file, writes what is wrong and which files it read, and
/// returns the exit status. It checks against the fabric of `--simulate` if there is one, else
/// against typical ports.
int check_configuration(const CommandLine& line, const ClusterCheck& check_cluster,
                        std::ostream& out);

}  // namespace weft
