#pragma once

#include "core/cluster/replication/status.hpp"
#include "core/services/multicast/group.hpp"
#include "messages/health.hpp"
#include "messages/inspection.hpp"
#include "messages/storage.hpp"
#include "messages/tenants.hpp"

namespace weft::control {

/// An actor did not answer, because it is being restarted or the daemon is stopping.
struct NoAnswer : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Takes the hub's events, and the count of those dropped before them. It must not wait.
using EventSink = std::function<void(std::span<const Event>, std::uint64_t)>;

/// Takes another member's call, and the way to answer it later. It must not wait.
using CallHandler = std::function<void(std::string, std::function<void(const std::string&)>)>;

/// The actors of a daemon, as plain calls. Any thread but an actor's may make them. Each waits for
/// its answer, and may throw `NoAnswer`.
class DaemonLink {
 public:
  struct Managers {
    bool is_clustered = false;
    /// This SM first.
    std::vector<MemberStatus> all;
  };

  struct Handover {
    bool done = false;
    Guid successor{};
    std::string text;
  };

  virtual ~DaemonLink() = default;

  virtual SweepState sweep_state() = 0;
  virtual SchedulerState scheduler_state() = 0;
  virtual LinkHolds holds() = 0;
  virtual InstalledRoutes installed_routes() = 0;
  virtual FittedJobs jobs() = 0;
  /// The report on a topology under these files and drains.
  virtual std::shared_ptr<const CablingReport> cabling(CheckCabling request) = 0;
  virtual Groups groups() = 0;
  virtual Managers managers() = 0;
  /// Runs a job of Gets to its end.
  virtual void read_devices(std::shared_ptr<SmpJob> job) = 0;
  virtual StorageState storage() = 0;
  virtual HealthState health(InspectHealth request) = 0;

  /// Returns the state from before that sweep.
  virtual SweepState sweep(bool full) = 0;
  virtual TenantsEdited edit_tenants(EditTenants request) = 0;
  /// See `TenantsInForce`.
  virtual std::shared_ptr<const SubnetView> tenants_in_force() = 0;
  /// In a cluster, has the other members' calls answered. It is called once.
  virtual void take_calls(CallHandler handler) = 0;
  /// Nothing if the member on that port cannot be reached.
  virtual std::optional<std::string> call_member(Guid port, std::string text) = 0;
  /// Whether the files were accepted.
  virtual bool reload(Diagnostics& diagnostics) = 0;
  virtual Handover hand_over(bool undo, bool persist) = 0;
  /// These three take effect in the next sweep.
  virtual void change_holds(ChangeHolds change) = 0;
  virtual void change_jobs(ChangeJobs change) = 0;
  virtual void route_afresh() = 0;
  virtual void accept_cabling(std::shared_ptr<const Cabling> cabling) = 0;

  /// These two do not wait.
  virtual void publish(Event event) = 0;
  virtual void tap_mads(std::function<void(Event)> sink) = 0;
  /// Lets a moment pass, between two looks at a sweep.
  virtual void pause(Duration time) = 0;
};

}  // namespace weft::control
