#pragma once

#include "actors/services.hpp"
#include "messages/stages.hpp"

namespace weft {

/// Starts the only writer of PortInfo, which takes links through Init, Armed and Active.
LinkManagerActor spawn_link_manager(const Services& services);

}  // namespace weft
