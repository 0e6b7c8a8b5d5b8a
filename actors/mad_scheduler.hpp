#pragma once

#include "messages/hub.hpp"
#include "messages/scheduler.hpp"
#include "transport/mad_port.hpp"

namespace weft {

/// Starts the only actor that touches a local port. It sets IsSM, and releases the port when it
/// ends. `keys` are the M_Keys that ports had when they were last stored.
SchedulerActor spawn_mad_scheduler(caf::actor_system& system, HubActor hub,
                                   std::unique_ptr<MadPort> port,
                                   std::shared_ptr<const Configuration> configuration,
                                   PortKeys keys = {});

}  // namespace weft
