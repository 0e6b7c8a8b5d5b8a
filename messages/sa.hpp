#pragma once

#include "core/fabric/scheduling/node_job.hpp"
#include "core/stages/subnet_view.hpp"
#include "messages/scheduler.hpp"

namespace weft {

class Proof;
struct GroupResults;
struct GroupWork;
struct SaState;

/// Brings groups and multicast tables in line with a view whose new links are not yet Active.
struct ProgramMulticast {
  SweepContext context;
  std::shared_ptr<const SubnetView> view;
  /// The proof of the view's unicast routes.
  std::shared_ptr<const Proof> proof;
  /// Ports were found to follow another SM, with which their hosts will have registered.
  bool follows_another_sm = false;
};

struct MulticastProgrammed {
  JobReport report;
  /// The SA state of earlier masters is missing, so hosts must be told to register again.
  /// Only the first answer of an epoch counts.
  bool needs_reregistration = false;
};

/// From the multicast actor to the SA responder. Nobody else keeps `results`.
struct GroupUpdate {
  Epoch epoch = not_master;
  /// Set in the first update of an epoch: the state that it starts from.
  std::shared_ptr<const SaState> start;
  std::shared_ptr<GroupResults> results;
  /// Whether it answers a `ServeGroups`, so that the next may be sent.
  bool is_answer = false;
};

using GroupListener = caf::typed_actor<Takes<GroupUpdate>>;

/// The SA responder's first message to the multicast actor.
struct AttachSa {
  GroupListener sa;
};

/// One batch of requests. Nobody else keeps `work`.
struct ServeGroups {
  Epoch epoch = not_master;
  std::shared_ptr<GroupWork> work;
};

/// Another SM is or was master, so neither this epoch's state nor the stored one holds any more.
struct ForgetGroups {
  Epoch epoch = not_master;
};

/// All that clients have registered. Groups that have not changed keep their addresses from one
/// snapshot to the next.
struct SaSnapshot {
  std::shared_ptr<const SaState> state;
  /// Within an epoch, it grows with every change.
  std::uint64_t revision = 0;
};

/// Asks for the SA's state. That is null if the SM is not master, or is still at this revision.
struct TakeSaSnapshot {
  std::optional<std::uint64_t> unless_revision;
};

using MulticastActor =
    SmpClient::extend<Answers<ProgramMulticast, MulticastProgrammed>, Takes<AttachSa>,
                      Takes<ServeGroups>, Takes<ForgetGroups>, Takes<Tick>>;

/// The view to answer from. It is null when this SM is no longer master, and the SA falls silent.
struct PublishView {
  SweepContext context;
  std::shared_ptr<const SubnetView> view;
  /// Whether every host that must register again has been told to.
  bool registered = false;
};

/// The subnet managers that the election knows of, this one first.
struct KnownSms {
  std::vector<SmInfo> managers;
};

using SaActor = MadListener::extend<Takes<Traps>, Takes<PublishView>, Takes<KnownSms>,
                                    Answers<TakeSaSnapshot, SaSnapshot>, Takes<GroupUpdate>,
                                    Takes<SmpResults>, Takes<Tick>>;

}  // namespace weft
