#pragma once

#include <functional>

#include "messages/hub.hpp"
#include "messages/sweep.hpp"
#include "transport/mad_port.hpp"
#include "transport/member_network.hpp"

namespace weft {

/// What a daemon is made from.
struct DaemonParts {
  HubActor hub;
  std::unique_ptr<MadPort> port;
  /// Null outside a cluster.
  std::shared_ptr<MemberNetwork> members;
  std::shared_ptr<const Configuration> configuration;
  /// Whoever made it closes it, once the daemon has stopped.
  std::shared_ptr<Storage> storage;
  /// Reads the files again, given the running configuration. It returns null on any error.
  std::function<std::shared_ptr<const Configuration>(const Configuration&, Diagnostics&)> reload;
  /// Called with each configuration that a reload has put in force.
  std::function<void(const std::shared_ptr<const Configuration>&)> reconfigured;
  /// Called when an actor is stuck, and so may never end.
  std::function<void()> stuck;
  /// Called with the exit status, once every other actor has ended and the port is released.
  std::function<void(int)> stopped;
};

/// Starts a daemon's actors, and restarts those that fail or are stuck. It stops the daemon if one
/// cannot be replaced, or they fail too often, so that a standby can take over.
SupervisorActor spawn_supervisor(caf::actor_system& system, DaemonParts parts);

}  // namespace weft
