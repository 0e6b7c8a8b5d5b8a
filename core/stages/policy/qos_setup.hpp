#pragma once

#include "core/stages/policy/port_groups.hpp"
#include "core/stages/qos/qos_tables.hpp"

namespace weft {

/// What the scopes of `qos-setup` set on each port. It warns of scopes that select no port.
QosOverrides apply_scopes(const QosPolicy& policy, const Topology& topology,
                          const GroupFinder& finder, Diagnostics& diagnostics);

}  // namespace weft
