#pragma once

#include "core/fabric/discovery/switch_settings.hpp"
#include "core/sweep/sweeper.hpp"
#include "messages/announcement.hpp"
#include "messages/scheduler.hpp"
#include "messages/tenants.hpp"

namespace weft {

// A stage works on one request at a time. A new one replaces one that is still unanswered. Its
// deadline is the supervisor's, who restarts an actor that a sweep waits for in vain.

struct Discovered {
  Generation generation = 0;
  Explored found;
};

struct StageDone {
  Generation generation = 0;
  std::string_view stage;
  StageResult result;
};

/// The stage `tenants` would now have another output.
struct TenantsChanged {};

using StageListener = caf::typed_actor<Takes<Discovered>, Takes<StageDone>, Takes<TenantsChanged>>;

struct Discover {
  SweepContext context;
  sweep_step::Explore order;
  StageListener sweep;

  void answer(Explored found) const {
    caf::anon_send(sweep, Discovered{context.generation, std::move(found)});
  }
};

/// Tells the writer of SwitchInfo how far the MFTs now reach.
struct SetMulticastTops {
  Epoch epoch = not_master;
  std::shared_ptr<const Topology> topology;
  MulticastTops tops;
  /// A later stage of the sweep writes them. Otherwise they are written at once.
  bool in_sweep = false;
};

using SwitchInfoWriter = caf::typed_actor<Takes<SetMulticastTops>>;

/// Has an actor run one row of the table of stages.
struct RunStage {
  std::string_view stage;
  SweepContext context;
  SweepData data;
  StageListener sweep;
  SwitchInfoWriter switches;

  void answer(StageResult result) const {
    caf::anon_send(sweep, StageDone{context.generation, stage, std::move(result)});
  }
};

using StageActor = SmpClient::extend<Takes<RunStage>>;
using DiscoveryActor =
    StageActor::extend<Takes<Discover>, Takes<SetMulticastTops>, Takes<KeysKnown>, Takes<Tick>>;
using LinkManagerActor =
    StageActor::extend<Answers<InspectLinks, LinksState>, Answers<ChangeHolds, Done>>;
using TenantsActor =
    StageActor::extend<Takes<Announcement>, Takes<Note>, Answers<EditTenants, TenantsEdited>,
                       Answers<InspectTenants, TenantsInForce>, Takes<TenantsStored>, Takes<Tick>>;
using RoutingActor =
    StageActor::extend<Answers<InspectRouting, RoutingState>, Answers<RouteAfresh, Done>,
                       Answers<InspectJobs, JobsState>, Answers<ChangeJobs, Done>>;
using CablingActor = StageActor::extend<Answers<CheckCabling, CablingChecked>,
                                        Answers<AcceptCabling, Done>, Takes<Tick>>;

}  // namespace weft
