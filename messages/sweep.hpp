#pragma once

#include "core/base/diagnostics.hpp"
#include "messages/election.hpp"
#include "messages/stages.hpp"

namespace weft {

/// The actors that a sweep goes through. Sent again after a restart, it forces a sweep.
struct Stages {
  DiscoveryActor discovery;
  ElectionActor election;
  AddressingActor addressing;
  LinkManagerActor links;
  RoutingActor routing;
  QosActor qos;
  MulticastActor multicast;
  SaActor sa;
  /// Null outside a cluster.
  ReplicatorActor replicator;
};

/// Checks a configuration against the fabric, and sweeps with it unless that finds an error.
struct Adopt {
  std::shared_ptr<const Configuration> configuration;
};

struct ReloadResult {
  bool accepted = false;
  Diagnostics diagnostics;
};

using SweepActor =
    caf::typed_actor<Takes<Stages>, Takes<Role>, Takes<Traps>, Answers<Adopt, ReloadResult>,
                     Answers<InspectSweep, SweepState>, Answers<SweepNow, SweepState>, Takes<Tick>>;

/// Ends the daemon and releases the port.
struct Stop {
  std::string reason;
  int exit_status = 0;
  /// A master first hands over to its best standby, if it has one.
  bool hand_over = false;
};

/// Lets the supervisor number the sweeps of a restarted sweep actor.
struct SweepBegan {
  Generation generation = 0;
};

/// Reads every file again, and applies all of them or none.
struct Reload {};

/// Asks for the actors that are running, for tools and tests.
struct Inspect {};

struct Children {
  Stages stages;
  SweepActor sweep;
  SchedulerActor scheduler;
};

using SupervisorActor = caf::typed_actor<Takes<Stop>, Takes<SweepBegan>,
                                         Answers<Reload, ReloadResult>, Answers<Inspect, Children>>;

}  // namespace weft
