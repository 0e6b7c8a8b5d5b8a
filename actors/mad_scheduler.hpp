#pragma once

#include "messages/hub.hpp"
#include "messages/scheduler.hpp"
#include "transport/mad_port.hpp"

namespace weft {

/// Starts the only actor that uses a local port. It sets IsSM. The caller releases the port once
/// the actor has ended, which it may do on the port's own thread. `keys` are the M_Keys that ports
/// had when they were last stored.
SchedulerActor spawn_mad_scheduler(caf::actor_system& system, HubActor hub,
                                   std::shared_ptr<MadPort> port,
                                   std::shared_ptr<const Configuration> configuration,
                                   PortKeys keys = {});

}  // namespace weft
