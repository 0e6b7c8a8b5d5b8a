#pragma once

#include <memory>

#include "core/stages/policy/qos_policy.hpp"

namespace weft {

/// Reads a QoS policy file. Null on any error.
std::shared_ptr<const QosPolicy> parse_policy(SourceText source, Diagnostics& diagnostics);

}  // namespace weft
