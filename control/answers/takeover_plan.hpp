#pragma once

#include "control/answers/json.hpp"
#include "core/fabric/topology/subnet.hpp"

namespace weft::control {

/// How the ports that a standby has just read differ from what it would make of them: for each
/// setting that changes, its name and the ports. The SM's LID always changes, and is left out.
Json changed_port_settings(const Topology& found, const Subnet& wanted);

}  // namespace weft::control
