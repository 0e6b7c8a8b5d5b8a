#pragma once

#include "core/policy/port_groups.hpp"
#include "core/qos/qos_tables.hpp"

namespace weft {

/// What the scopes of `qos-setup` set on each port. It warns of scopes that select no port.
QosOverrides apply_scopes(const QosPolicy& policy, const Topology& topology,
                          const GroupFinder& finder, Diagnostics& diagnostics);

}  // namespace weft
