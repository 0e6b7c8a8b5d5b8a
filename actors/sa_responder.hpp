#pragma once

#include "actors/services.hpp"
#include "messages/sa.hpp"

namespace weft {

/// Starts the SA. It is silent until the multicast actor has had a `ProgramMulticast` and it has
/// had a `PublishView` of the same epoch. It stores the SA's state as it ends: wait for its end
/// before exiting, and before starting another.
SaActor spawn_sa_responder(const Services& services, const MulticastActor& multicast);

}  // namespace weft
