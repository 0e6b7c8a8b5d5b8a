#pragma once

#include "core/base/diagnostics.hpp"
#include "messages/election.hpp"
#include "messages/hub.hpp"
#include "messages/sa.hpp"

namespace weft {

class Storage;

/// The actors that a sweep goes through. Sent again after a restart, it forces a sweep.
struct Stages {
  DiscoveryActor discovery;
  ElectionActor election;
  SaActor sa;
  /// Those that the table of stages names.
  std::map<std::string_view, StageActor> actors;

  LinkManagerActor links() const { return caf::actor_cast<LinkManagerActor>(actors.at("links")); }
  TenantsActor tenants() const { return caf::actor_cast<TenantsActor>(actors.at("tenants")); }
  CablingActor cabling() const { return caf::actor_cast<CablingActor>(actors.at("cabling")); }
  RoutingActor routing() const { return caf::actor_cast<RoutingActor>(actors.at("routing")); }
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
    StageListener::extend<Takes<Stages>, Takes<Announcement>, Takes<Traps>,
                          Answers<Adopt, ReloadResult>, Answers<InspectSweep, SweepState>,
                          Answers<SweepNow, SweepState>, Takes<Tick>>;

/// Tells the owner of M_Keys who needs them. Sent again after a restart.
struct KeyUsers {
  Stages stages;
  SweepActor sweep;
};

using KeysActor = StageActor::extend<Takes<KeyUsers>, Takes<KeysCopied>, Takes<Reconfigure>,
                                     Answers<ReadDevices, Done>, Takes<Tick>>;

inline KeysActor keys_actor(const Stages& stages) {
  return caf::actor_cast<KeysActor>(stages.actors.at("keys"));
}

using HealthActor = SmpClient::extend<Takes<Announcement>, Takes<Traps>, Answers<EventBatch, Done>,
                                      Answers<InspectHealth, HealthState>, Takes<Tick>>;

/// Ends the daemon and releases the port.
struct Stop {
  std::string reason;
  int exit_status = 0;
  /// A master first hands over to its best standby, if it has one.
  bool hand_over = false;
};

/// Tells the supervisor whom the sweep waits for, and how to number a restarted actor's sweeps.
struct SweepProgress {
  Generation generation = 0;
  bool has_ended = false;
  /// By actor, the stage that it is to finish.
  std::map<std::string_view, std::string_view> awaited;
  /// The size of the fabric, as it was last explored.
  std::uint64_t switches = 0;
  std::uint64_t nodes = 0;

  bool operator==(const SweepProgress&) const = default;
};

/// Reads every file again, and applies all of them or none.
struct Reload {};

/// Asks for the actors that are running, for tools and tests.
struct Inspect {};

struct Children {
  Stages stages;
  SweepActor sweep;
  SchedulerActor scheduler;
  HealthActor health;
  /// Every one of them, by the name that the log has for it.
  std::map<std::string_view, caf::actor> by_name;
  /// Sweeps and the SA make progress.
  bool is_healthy = false;
  std::shared_ptr<const Storage> storage;
};

using SupervisorActor = caf::typed_actor<Takes<Stop>, Takes<SweepProgress>, Takes<Tick>,
                                         Answers<Reload, ReloadResult>, Answers<Inspect, Children>>;

}  // namespace weft
