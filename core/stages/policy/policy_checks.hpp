#pragma once

#include "core/stages/policy/qos_policy.hpp"

namespace weft {

/// Warns of what the two files show alone: rules that can never match or never yield a path, and
/// IPoIB partitions whose unicast paths get another SL than their broadcast group has.
void check_policy(const QosPolicy& policy, const PartitionConfig& partitions,
                  Diagnostics& diagnostics);

}  // namespace weft
