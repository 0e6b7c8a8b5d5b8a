#pragma once

#include "sim/fault.hpp"
#include "sim/traffic/traffic.hpp"
#include "sim/umad_driver.hpp"

namespace weft::sim {

/// A fabric at work: MADs travel, agents answer, traps repeat and faults happen. It has no thread
/// and reads no clock. With the same seed and the same calls, it does the same.
class Simulator {
 public:
  explicit Simulator(Fabric fabric, TimeModel time = {}, std::uint64_t seed = 1);
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;

  /// After changing it directly, call `network().send_traps()`.
  Fabric& fabric() { return fabric_; }
  Timeline& timeline() { return timeline_; }
  Network& network() { return network_; }
  UmadDriver& driver() { return driver_; }

  void apply(const Fault& fault);
  /// Applies a fault as `weft-sim ctl` takes it, such as `pull host-3 1`.
  void apply(std::string_view command);
  /// Keeps the counters moving for a time, or until `heal`, as a run of this length has moved them.
  void sustain(TrafficReport report, Duration length, Duration time);

 private:
  /// Does `step(0)` now, and the others up to `count - 1` spread over `time`, unless healed.
  void spread(unsigned count, Duration time, std::function<void(unsigned)> step, unsigned next = 0);
  void raise_storm_trap(PortIndex port, TrapNumber number);
  void split(std::span<const NodeIndex> nodes);
  void garble(PortIndex port, double bit_error_rate);
  void revive(NodeIndex node);
  void heal();

  Fabric fabric_;
  Timeline timeline_;
  Network network_;
  UmadDriver driver_;
  unsigned healings_ = 0;
};

}  // namespace weft::sim
