#pragma once

#include "control/answers/fabric_state.hpp"
#include "control/answers/request.hpp"

namespace weft::control {

Json finding_json(const Finding& finding);

/// The answer to `cabling`: the state's own findings, or those against the file in `expect`.
Json report_cabling(const FabricState& state, const Request& request);

/// The state of a topology file or a generated topology, which no SM has touched.
FabricState state_of_file(const std::string& fabric);

}  // namespace weft::control
