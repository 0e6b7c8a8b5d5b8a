#pragma once

// Which links the automatic drain takes out of use, and which it brings back.

#include "control/answers/fabric_state.hpp"
#include "messages/health.hpp"

namespace weft::control {

/// The owner in the note of such a drain.
inline constexpr std::string_view auto_drain_owner = "auto_drain";

/// What an operator should know of draining the link of a finding. Empty if that is no remedy.
std::string drain_advice(const FabricState& state, const HealthFinding& finding);

/// A link between switches, by one of its ports, and why it is to be drained.
struct DrainCandidate {
  PortIndex port = no_port;
  std::string reason;
  /// Empty if the budget allows it.
  std::string obstacle;
};

/// The links in use whose errors have passed the threshold, and have gone on up to the last poll.
/// The worst comes first.
std::vector<DrainCandidate> links_to_drain(const FabricState& state, const HealthState& health);

/// One port of each link that was drained automatically, and has been seen to be clean since.
std::vector<PortIndex> links_to_restore(const FabricState& state, const HealthState& health);

}  // namespace weft::control
