#pragma once

#include "control/answers/fabric_state.hpp"
#include "control/answers/json.hpp"

namespace weft::control {

// Each takes a name that may stand for several ports, and returns the ports that it has chosen.
// What cannot be done is thrown as `Refused` or `BadName`.

/// Adds switch ports to the disabled ones. A host stands for the switch ports that lead to it.
std::vector<PortIndex> add_disabled(const Subnet& subnet, std::string_view name,
                                    const MaintenanceNote& note, Drains& drains);

/// Takes ports out again, by either end. It also takes a port that someone else has disabled.
std::vector<PortIndex> remove_disabled(const FabricState& state, std::string_view name,
                                       Drains& drains);

/// One port of each quarantined link among a node's, or at a port.
std::vector<PortIndex> find_quarantined(const FabricState& state, std::string_view name);

/// Why the routes of a dry run do not let these ports be disabled; empty if they do.
std::string why_not_disabled(const Subnet& before, std::span<const PortIndex> ports,
                             const DryRunResult& result);

/// The ports, for a sentence.
std::string name_ports(const Topology& topology, std::span<const PortIndex> ports);

/// The ports that Weft is to keep disabled, and those that someone else has disabled.
Json disabled_ports_json(const FabricState& state);

}  // namespace weft::control
