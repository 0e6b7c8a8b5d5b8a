#pragma once

#include "control/answers/fabric_state.hpp"
#include "control/answers/json.hpp"

namespace weft::control {

/// Adds the links or switches that a name stands for to the drains, and names them. It refuses any
/// that hosts have no way round.
std::string add_drains(const Subnet& subnet, std::string_view name, const MaintenanceNote& note,
                       Drains& drains);

/// Takes them out, and names them. A switch that has left the fabric goes by its name or its GUID.
std::string remove_drains(const FabricState& state, std::string_view name, Drains& drains);

/// Why the routes that a dry run came to do not carry out the drains; empty if they do.
std::string why_not_drained(const DryRunResult& result, const Drains& drains);

Json drains_json(const FabricState& state, const Drains& drains);
/// Adds `reason`, `owner` and `since`.
void add_note(Json& row, const MaintenanceNote& note);

/// What is left of the capacity between switches, in all and at the switch that has least.
Json capacity_json(const Subnet& subnet, const SwitchTiers& tiers, const Drains& drains);

}  // namespace weft::control
