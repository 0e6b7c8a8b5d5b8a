#pragma once

#include "core/sa/subnet_view.hpp"
#include "core/scheduling/node_job.hpp"
#include "messages/scheduler.hpp"

namespace weft {

class Proof;

/// Brings groups and multicast tables in line with a view whose new links are not yet Active.
struct ProgramMulticast {
  SweepContext context;
  std::shared_ptr<const SubnetView> view;
  /// The proof of the view's unicast routes.
  std::shared_ptr<const Proof> proof;
};

struct MulticastProgrammed {
  JobReport report;
  /// The SA state of earlier masters is missing, so hosts must be told to register again.
  /// Only the first answer of an epoch counts.
  bool needs_reregistration = false;
};

using MulticastActor = SmpClient::extend<Answers<ProgramMulticast, MulticastProgrammed>>;

/// The view to answer from. It is null when this SM is no longer master, and the SA falls silent.
struct PublishView {
  SweepContext context;
  std::shared_ptr<const SubnetView> view;
};

/// The subnet managers that the election knows of, this one first.
struct KnownSms {
  std::vector<SmInfo> managers;
};

using SaActor = MadListener::extend<Takes<Traps>, Takes<PublishView>, Takes<KnownSms>>;

}  // namespace weft
