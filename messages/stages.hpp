#pragma once

#include "core/fabric/discovery/scope.hpp"
#include "core/fabric/scheduling/node_job.hpp"
#include "core/stages/subnet_view.hpp"
#include "messages/scheduler.hpp"

namespace weft {

class Proof;

// A stage works on one request at a time. A new one replaces one that is still unanswered.

struct Discover {
  SweepContext context;
  /// What the last sweep ended with. Null the first time.
  std::shared_ptr<const Topology> previous;
  ExplorationScope scope;
  /// See `ExplorationTerms`.
  bool trusts_init = false;
  Lid top_lid = no_lid;
};

struct Discovered {
  /// `previous` itself if nothing has changed.
  std::shared_ptr<const Topology> topology;
  ExplorationScope unfinished;
  /// For each link that is up and whose far end is left out, the port and why.
  std::vector<std::string> isolated;
  std::size_t smps = 0;
};

using DiscoveryActor = SmpClient::extend<Answers<Discover, Discovered>>;

/// Reads back what some nodes hold. A stage writes what differs when it is next asked to program.
struct Audit {
  SweepContext context;
  std::shared_ptr<const SubnetView> view;
  std::vector<NodeIndex> nodes;
};

struct Audited {
  bool differs = false;
};

using AuditedStage = SmpClient::extend<Answers<Audit, Audited>>;

struct AssignLids {
  SweepContext context;
  std::shared_ptr<const Topology> topology;
  /// No LID is kept.
  bool renumber = false;
};

/// What each port is to have. Nothing has been written yet.
struct LidsAssigned {
  /// Null if the fabric is refused for the shortage.
  std::shared_ptr<const LidMap> lids;
  std::string shortage;
  std::shared_ptr<const PKeyTables> pkeys;
  std::shared_ptr<const CompiledPolicy> policy;
};

struct ProgramPKeys {
  SweepContext context;
  std::shared_ptr<const Topology> topology;
  std::shared_ptr<const PKeyTables> pkeys;
};

struct PKeysProgrammed {
  std::shared_ptr<const PKeyTables> pkeys;
  JobReport report;
};

using AddressingActor =
    AuditedStage::extend<Answers<AssignLids, LidsAssigned>, Answers<ProgramPKeys, PKeysProgrammed>>;

/// Decides which links are used and with what VLs and MTU, and writes the addresses.
struct ConfigurePorts {
  SweepContext context;
  std::shared_ptr<const Topology> topology;
  std::shared_ptr<const LidMap> lids;
};

struct ActivateLinks {
  SweepContext context;
  std::shared_ptr<const SubnetView> view;
  /// Ports that lack some of their tables.
  std::vector<PortIndex> unready;
  /// The last sweep of this epoch that found the SA's state missing, or 0. Each new one makes
  /// every port owe a reregistration.
  Generation sa_state_lost = 0;
  /// The SA is answering, so Active ports that owe it may be asked to register again.
  bool announce = false;
};

struct PortsWritten {
  /// With the devices' answers in its topology, and with confirmed LIDs only.
  std::shared_ptr<const Subnet> subnet;
  JobReport report;
  bool owes_reregistration = false;
  /// When the hold on a link ends.
  std::optional<Instant> next_release;
};

using LinkManagerActor =
    SmpClient::extend<Answers<ConfigurePorts, PortsWritten>, Answers<ActivateLinks, PortsWritten>,
                      Answers<InspectLinks, LinksState>, Answers<SetDrains, Done>>;

/// Chooses routes, proves them and writes the unicast tables.
struct Route {
  SweepContext context;
  std::shared_ptr<const Subnet> subnet;
  /// For its `qos-setup`. May be null.
  std::shared_ptr<const CompiledPolicy> policy;
  /// See `RouteRequest`.
  bool rebalance = false;
  /// The tables found in the fabric are not adopted.
  bool afresh = false;
};

struct Routed {
  /// All three are null if no engine could route, and nothing has been written.
  std::shared_ptr<const Routes> routes;
  std::shared_ptr<const QosTables> qos;
  std::shared_ptr<const Proof> proof;
  JobReport report;
  /// See `RouteDecision`.
  bool unbalanced = false;
  bool deferred = false;
};

using RoutingActor =
    AuditedStage::extend<Answers<Route, Routed>, Answers<InspectRouting, RoutingState>>;

struct ProgramQos {
  SweepContext context;
  std::shared_ptr<const Subnet> subnet;
  std::shared_ptr<const QosTables> qos;
};

struct Programmed {
  JobReport report;
};

using QosActor = AuditedStage::extend<Answers<ProgramQos, Programmed>>;

}  // namespace weft
