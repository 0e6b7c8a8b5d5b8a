#pragma once

#include "actors/services.hpp"
#include "messages/stages.hpp"

namespace weft {

/// Starts the owner of the GUID-to-LID map and of the P_Key tables.
AddressingActor spawn_addressing(const Services& services);

}  // namespace weft
