#pragma once

#include "config/configuration.hpp"
#include "config/tolerance.hpp"
#include "core/base/diagnostics.hpp"

namespace weft {

/// Reads the partition file and, with QoS on, the policy file, and checks one against the other.
void read_partitions_and_policy(Configuration& configuration, Tolerance& tolerance);

}  // namespace weft
