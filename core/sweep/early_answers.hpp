#pragma once

// A master that finds a running fabric has the SA answer first. Reading and writing the tables,
// which is most of its work, is left to the next sweep.

#include "core/stages/routing/planner.hpp"
#include "core/sweep/stage.hpp"

namespace weft {

/// Whether some SM has brought this fabric up, and every link is still Active.
bool is_running(const Topology& topology);

/// The stages that start the SA and have hosts register with it. They write no table.
std::span<const StageRow> early_answers_table();

/// Gives the SA routes that are not installed. It fails unless the installed ones, whatever they
/// are, serve the same LIDs and give each path the same SL and MTU.
StageResult routes_assumed(const SweepData& data, const RoutingSettings& routing,
                           const QosSettings& qos, const QosOverrides& overrides);

}  // namespace weft
