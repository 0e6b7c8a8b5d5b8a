#pragma once

#include "control/dispatcher.hpp"

namespace weft::control {

/// Drains links with bit errors and brings them back, by the commands that an operator would use.
/// It belongs to the queue of changes.
class AutoDrain {
 public:
  /// The dispatcher outlives it.
  explicit AutoDrain(const Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  /// To be called after each poll. It drains one link at most, and may take long.
  void act();

 private:
  void act_on(const FabricState& fabric, const HealthState& health);
  /// Empty if the command has been carried out, and else why not.
  std::string command(std::string_view name, const Topology& topology, PortIndex port,
                      const std::string& reason = {}) const;

  const Dispatcher& dispatcher_;
  /// The links of which it has been told that they cannot be drained.
  std::set<PortId> refused_;
};

}  // namespace weft::control
