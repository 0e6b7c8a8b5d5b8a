#pragma once

#include "core/fabric/scheduling/table_writer.hpp"
#include "core/fabric/topology/settings.hpp"
#include "core/stages/links/drains.hpp"
#include "core/stages/links/link_history.hpp"
#include "core/stages/links/quarantine.hpp"
#include "core/stages/links/shadow_ports.hpp"
#include "core/stages/partitions/pkey_job.hpp"
#include "core/stages/policy/qos_policy.hpp"
#include "core/stages/routing/install/installed_routes.hpp"
#include "core/stages/routing/install/shadow_lfts.hpp"
#include "core/stages/routing/jobs/fitted_jobs.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

struct SweepData;

/// The parts of a configuration that a sweep follows.
struct SweepSettings {
  AddressSettings addresses;
  PortSettings ports;
  RoutingSettings routing;
  QosSettings qos;
  PartitionSettings partitions;
  std::shared_ptr<const PartitionConfig> partition_config;
  /// May be null.
  std::shared_ptr<const QosPolicy> policy;
  std::uint64_t routing_digest = 0;
};

/// What keeps links that are up out of use, at one moment.
struct LinkHolds {
  Drains drains;
  Quarantine quarantine;
  Instant time;
  /// The links that have gone.
  std::vector<DownLink> lost;
};

/// What a daemon's sweeps would come to rest at.
struct DryRunResult {
  /// Null if the fabric cannot be routed.
  std::shared_ptr<const SubnetView> view;
  std::shared_ptr<const Subnet> subnet;
  RoutingPlan routing;
  RouteOrigin origin = RouteOrigin::computed;
  /// Empty unless some ports get no LID.
  std::string shortage;
  /// All Sets but those of multicast tables and alias GUIDs.
  std::map<SmpAttribute, std::uint64_t> sets;
  /// The links that go down for a moment, to take new operational VLs.
  std::uint64_t retrained = 0;
};

/// What the stages' actors would remember from one sweep to the next.
struct DryRunState {
  InstalledRoutes installed;
  LinkHolds holds;
  std::map<Guid, LidRange> lids;
  ShadowPorts ports;
  ShadowPKeys pkeys;
  ShadowLfts lfts;
  ShadowTable qos;
  FittedJobs jobs;
};

/// Goes through sweeps without a fabric, by the same table of stages as the daemon.
class DryRun {
 public:
  /// Starts from a fabric that no SM has touched.
  DryRun() = default;
  /// Starts from what a daemon has programmed under these settings.
  DryRun(const SubnetView& view, const SweepSettings& settings, InstalledRoutes installed,
         LinkHolds holds);

  Drains& drains() { return state_.holds.drains; }
  Quarantine& quarantine() { return state_.holds.quarantine; }
  InstalledRoutes& installed_routes() { return state_.installed; }
  FittedJobs& jobs() { return state_.jobs; }
  /// Sweeps until nothing is left to do. The next call starts from the result. See `SweepData` for
  /// `settled`.
  DryRunResult settle(const std::shared_ptr<const Topology>& topology,
                      const SweepSettings& settings,
                      std::shared_ptr<const SubnetView> settled = nullptr);

 private:
  /// Whether a sweep that rebalances is to follow.
  bool sweep(SweepData start, const SweepSettings& settings, DryRunResult& result);
  void assume_ports(const SubnetView& view, const PortSettings& settings);
  void assume_pkeys(const SubnetView& view);
  void assume_routes(const Routes& routes);

  DryRunState state_;
  Generation generation_ = 0;
};

/// The fabric as its SM would find it once the cables of these ports were pulled.
std::shared_ptr<const Topology> without_cables(const Topology& topology,
                                               std::span<const PortIndex> ports);

}  // namespace weft
