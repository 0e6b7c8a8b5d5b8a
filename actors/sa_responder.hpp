#pragma once

#include "actors/services.hpp"
#include "messages/sa.hpp"

namespace weft {

/// Starts the SA. It is silent until the multicast stage has run, and a view has been announced, in
/// the epoch in force. It stores the SA's state as it ends: wait for its end before exiting, and
/// before starting another.
SaActor spawn_sa_responder(const Services& services, const MulticastActor& multicast);

}  // namespace weft
