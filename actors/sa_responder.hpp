#pragma once

#include "actors/services.hpp"
#include "messages/sa.hpp"

namespace weft {

/// Starts the SA, which owns all that clients register. It is silent until its stage `groups` has
/// run, and a view has been announced, in the epoch in force. It stores its state as it ends: wait
/// for its end before exiting, and before starting another.
SaActor spawn_sa_responder(const Services& services);

}  // namespace weft
