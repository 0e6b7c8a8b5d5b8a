#pragma once

#include "actors/services.hpp"
#include "messages/sweep.hpp"

namespace weft {

/// Starts the actor that decides when to sweep, and leads each sweep through the stages. It begins
/// when it has been sent `Stages`, and numbers its sweeps from after `last`.
SweepActor spawn_sweep(const Services& services, SupervisorActor supervisor, Generation last);

}  // namespace weft
