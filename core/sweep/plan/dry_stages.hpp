#pragma once

// The stages as `weft plan` runs them: the daemon's functions and jobs, on models of devices.

#include "core/sweep/plan/dry_run.hpp"
#include "core/sweep/plan/dry_run_devices.hpp"
#include "core/sweep/stage.hpp"

namespace weft {

/// What a stage of a dry run works with.
struct DryRunStep {
  const SweepData& data;
  const SweepSettings& settings;
  DryRunState& state;
  DryRunDevices& devices;
  DryRunResult& result;
};

StageResult dry_addressing(const DryRunStep& step);
StageResult dry_ports(const DryRunStep& step);
StageResult dry_switches(const DryRunStep& step);
StageResult dry_routing(const DryRunStep& step);
StageResult dry_partitions(const DryRunStep& step);
StageResult dry_qos(const DryRunStep& step);
StageResult dry_activation(const DryRunStep& step);

}  // namespace weft
