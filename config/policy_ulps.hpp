#pragma once

#include "config/policy_values.hpp"

namespace weft {

/// Appends the rule and the level that a line of `qos-ulps` stands for. The `default` line has only
/// a level, which becomes the policy's default unless a level is named DEFAULT.
void add_ulp_line(const PolicyNode& line, const PolicyValues& values, QosPolicy& policy);

}  // namespace weft
