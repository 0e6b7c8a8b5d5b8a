#pragma once

#include "messages/cluster.hpp"
#include "messages/hub.hpp"
#include "messages/scheduler.hpp"

namespace weft {

class Storage;

/// What the supervisor gives every actor that it starts.
struct Services {
  caf::actor_system& system;
  HubActor hub;
  SchedulerActor scheduler;
  /// Null outside a cluster.
  ReplicatorActor replicator;
  /// The configuration at the actor's start. Later ones come with its work.
  std::shared_ptr<const Configuration> configuration;
  std::shared_ptr<Storage> storage;
};

}  // namespace weft
