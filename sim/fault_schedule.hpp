#pragma once

#include "sim/simulator.hpp"

namespace weft::sim {

/// A fault, and how long after the start of its schedule it happens.
struct ScheduledFault {
  Duration at;
  Fault fault;
};

struct ScheduleOptions {
  /// How many faults begin. Half of those that last are also ended on their own.
  unsigned faults = 6;
  /// The time over which they are spread. The schedule ends then with `heal`.
  Duration length = std::chrono::seconds(5);
  /// The kinds to draw from; by default all that `heal` ends.
  std::vector<FaultKind> kinds;
  /// Nodes that are never killed, restarted, silenced or cloned, such as those that run an SM.
  std::vector<NodeIndex> spared = {0};
};

/// A schedule that depends on the fabric's cabling and the seed alone, in order of time.
std::vector<ScheduledFault> random_schedule(const Fabric& fabric, std::uint64_t seed,
                                            const ScheduleOptions& options = {});

/// Plans a schedule on the simulator's clock, from now on.
void play(Simulator& simulator, std::span<const ScheduledFault> schedule);

/// One line for each fault: its time, and its `weft-sim ctl` command.
std::string to_string(const Fabric& fabric, std::span<const ScheduledFault> schedule);

}  // namespace weft::sim
