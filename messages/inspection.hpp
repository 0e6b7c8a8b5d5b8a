#pragma once

// What the operator's tools ask of the actors. It needs no CAF.

#include "core/fabric/scheduling/epoch.hpp"
#include "core/inspect/reply_timer.hpp"
#include "core/sweep/plan/dry_run.hpp"
#include "messages/event.hpp"

namespace weft {

struct Cabling;
struct CablingReport;
struct Configuration;

struct InspectSweep {};

/// Asks for a sweep that programs the fabric and balances its routes. Any SM but the master only
/// explores it.
struct SweepNow {
  /// Whether every node is read again.
  bool full = false;
};

struct SweepState {
  std::shared_ptr<const Configuration> configuration;
  Epoch epoch = not_master;
  /// That of the last sweep to have begun, and whether it is still under way.
  Generation generation = 0;
  bool sweeping = false;
  /// The latest that is known of the fabric, in any role. Null before the first exploration.
  std::shared_ptr<const Topology> topology;
  /// Null until a master has given out LIDs, and until it has routed.
  std::shared_ptr<const Subnet> subnet;
  std::shared_ptr<const SubnetView> view;
  /// What keeps the subnet from being up.
  std::vector<std::string> missing;
};

struct InspectLinks {};

/// Changes what is kept out of use, from the next sweep on.
struct ChangeHolds {
  /// In place of those there are.
  Drains drains;
  /// Ports to enable, and one end of each link whose quarantine is to end.
  std::set<PortId> enable;
  std::set<PortId> release;
  /// Lost links that have been removed for good.
  std::vector<DownLink> forget;
};

/// Asks for the report on a topology, which is worked out only if it is not the last one.
struct CheckCabling {
  std::shared_ptr<const Topology> topology;
  std::shared_ptr<const Configuration> configuration;
  Drains drains;
};

struct CablingChecked {
  std::shared_ptr<const CablingReport> report;
};

/// Stores and replicates the expected cabling.
struct AcceptCabling {
  std::shared_ptr<const Cabling> cabling;
};

struct LinksState {
  LinkHolds holds;
};

struct InspectRouting {};

/// Has the engine compute all routes in the next sweep.
struct RouteAfresh {};

struct RoutingState {
  InstalledRoutes installed;
};

struct InspectJobs {};

struct JobsState {
  FittedJobs jobs;
};

/// Adds a job, or removes the one of this name, from the next sweep on.
struct ChangeJobs {
  std::optional<ComputeJob> add;
  /// Zero for none.
  std::chrono::seconds lifetime{};
  std::string remove;
};

struct InspectScheduler {};

/// What has gone through the local port since the daemon started.
struct SchedulerState {
  RequestCounters smps;
  std::uint64_t sa_requests = 0;
  ReplyTimer::Histogram sa_latency;
};

/// Has the scheduler show every MAD to `sink`, on its own thread. An empty one ends that.
struct TapMads {
  std::function<void(Event)> sink;
};

}  // namespace weft
