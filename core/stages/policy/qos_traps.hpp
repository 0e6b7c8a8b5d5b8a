#pragma once

// Warnings of QoS settings that are valid, and do not do what they seem to.

#include <map>

#include "core/stages/policy/vl_checks.hpp"

namespace weft {

/// Where each key stands in `opensm.conf`.
using KeyLines = std::map<std::string, SourceLocation>;

/// Warns of the first rule that gives paths an SL in one direction and not in the other.
void check_directions(const QosPolicy& policy, Diagnostics& diagnostics);

/// Warns of the default high-priority entry, of weights that whole packets distort, of SLs without
/// weight that no path is given, and of shares that some links cannot give.
void check_shares(const QosSettings& settings, const KeyLines& lines, const SlUses& uses,
                  const Subnet& subnet, const QosTables& tables,
                  const std::function<std::string(PortIndex)>& name_port, Diagnostics& diagnostics);

}  // namespace weft
