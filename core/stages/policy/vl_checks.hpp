#pragma once

#include <array>
#include <functional>
#include <optional>

#include "core/stages/policy/qos_policy.hpp"
#include "core/stages/qos/qos_tables.hpp"

namespace weft {

/// For each SL that paths or groups are given, the first place that gives it.
using SlUses = std::array<std::optional<SourceLocation>, sl_count>;

/// `policy` may be null.
SlUses find_sl_uses(const QosPolicy* policy, const PartitionConfig& partitions);

/// Warns, once for each SL in use, of the first port that drops it or never gives its VL a turn.
void check_vls(const SlUses& uses, const Topology& topology, const QosTables& tables,
               const std::function<std::string(PortIndex)>& name_port, Diagnostics& diagnostics);

}  // namespace weft
