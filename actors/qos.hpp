#pragma once

#include "actors/services.hpp"
#include "messages/stages.hpp"

namespace weft {

/// Starts the owner of the SL2VL maps and arbitration tables that ports have acknowledged.
QosActor spawn_qos(const Services& services);

}  // namespace weft
