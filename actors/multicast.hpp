#pragma once

#include "actors/services.hpp"
#include "messages/sa.hpp"

namespace weft {

/// Starts the owner of multicast trees and MFTs. The SA tells it of the groups.
MulticastActor spawn_multicast(const Services& services);

}  // namespace weft
