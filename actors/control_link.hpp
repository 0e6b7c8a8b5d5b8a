#pragma once

#include "control/daemon_link.hpp"
#include "messages/hub.hpp"
#include "messages/sweep.hpp"

namespace weft {

/// For actors that have no threads of their own: runs them until a condition holds or a time is up.
using RunActors = std::function<void(const std::function<bool()>&, Duration)>;

/// The control socket's way to a daemon's actors.
std::shared_ptr<control::DaemonLink> link_to_daemon(caf::actor_system& system,
                                                    SupervisorActor supervisor, HubActor hub,
                                                    RunActors run = {});

/// A subscriber that hands its events to a function.
Subscriber spawn_event_sink(caf::actor_system& system, control::EventSink sink);

}  // namespace weft
