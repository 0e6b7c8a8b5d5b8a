#pragma once

#include "actors/services.hpp"
#include "messages/stages.hpp"

namespace weft {

/// Starts the owner of the routes and of the unicast tables that switches have acknowledged.
RoutingActor spawn_routing(const Services& services);

}  // namespace weft
