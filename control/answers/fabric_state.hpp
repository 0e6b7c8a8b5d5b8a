#pragma once

#include "config/configuration.hpp"
#include "core/inspect/cabling/cabling_check.hpp"
#include "core/sweep/plan/dry_run.hpp"

namespace weft::control {

/// What a daemon knows of its fabric at one moment. Answers are pure functions of it.
struct FabricState {
  std::shared_ptr<const Configuration> configuration;
  /// The latest that is known. Unless the SM is master, it has the LIDs that the ports showed.
  std::shared_ptr<const Subnet> subnet;
  /// What the SA answers from. Null unless the SM is master and has routed the fabric.
  std::shared_ptr<const SubnetView> view;
  LinkHolds holds;
  std::vector<DownLink> down_links;
  /// Of the subnet's topology. Null only in a plan.
  std::shared_ptr<const CablingReport> cabling;
};

/// A topology with the LIDs that its ports hold.
std::shared_ptr<const Subnet> subnet_as_found(std::shared_ptr<const Topology> topology);

/// With the run-time partitions of the view, which may be null.
SweepSettings sweep_settings(const Configuration& configuration, const SubnetView* view = nullptr);

/// `active`, `init` or `armed`; or why a cabled link is not used: `drained`, `quarantined`, or
/// `unused` if its host has no LID.
std::string_view link_state(const Subnet& subnet, const Drains& drains, PortIndex port);

/// Whether a link has trained with fewer lanes than both of its ends have enabled.
bool is_narrow(const Topology& topology, PortIndex port);

/// The port that one end of a lost link is now, or `no_port`.
PortIndex port_of(const Topology& topology, const DownLink::End& end);
/// Whether an end of the link is in the fabric, and neither has a cable.
bool is_still_down(const Topology& topology, const DownLink& link);

}  // namespace weft::control
