#pragma once

#include "actors/services.hpp"
#include "messages/sa.hpp"

namespace weft {

/// Starts the owner of groups, MLIDs and multicast tables. It loads the stored SA state when the
/// first sweep reaches it. It is of no use without its SA responder: restart both together.
MulticastActor spawn_multicast(const Services& services);

}  // namespace weft
