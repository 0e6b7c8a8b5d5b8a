#pragma once

#include "actors/services.hpp"
#include "messages/sweep.hpp"

namespace weft {

/// Polls the ports' counters while this SM is master, and owns the findings that rest on counters,
/// traps and events.
HealthActor spawn_performance_manager(const Services& services);

}  // namespace weft
