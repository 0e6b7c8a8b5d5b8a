#pragma once

#include <memory>

#include "sim/simulator.hpp"
#include "transport/mad_port.hpp"

namespace weft {

/// A port on a simulator in virtual time, by default the first node's. What it receives is handed
/// over inside `simulator->timeline().advance_to()`. It throws if an SM has the port already.
std::unique_ptr<MadPort> open_simulated_port(const std::shared_ptr<sim::Simulator>& simulator,
                                             PortIndex seat = no_port);

/// A simulator that keeps up with the steady clock, on a thread of its own.
class LiveSimulator {
 public:
  explicit LiveSimulator(sim::Fabric fabric, sim::TimeModel time = {}, std::uint64_t seed = 1);

  /// A port, by default the first node's. It keeps the simulator running for as long as it lives.
  std::unique_ptr<MadPort> open_port(PortIndex seat = no_port) const;
  /// Lets any thread read or change the simulator, which stands still meanwhile.
  void use(const std::function<void(sim::Simulator&)>& action) const;

 private:
  class Engine;
  std::shared_ptr<Engine> engine_;
};

}  // namespace weft
