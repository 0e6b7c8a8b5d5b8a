#pragma once

#include "actors/services.hpp"
#include "messages/stages.hpp"

namespace weft {

/// Starts the actor that explores the fabric, tells of the links and nodes that come and go, and
/// makes every Set of SwitchInfo.
DiscoveryActor spawn_discovery(const Services& services);

}  // namespace weft
