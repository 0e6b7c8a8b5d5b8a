#pragma once

#include "messages/hub.hpp"

namespace weft {

/// Starts the actor that numbers events and hands them to subscribers, none of which can slow it.
HubActor spawn_event_hub(caf::actor_system& system);

}  // namespace weft
