#pragma once

#include "messages/announcement.hpp"
#include "messages/stages.hpp"

namespace weft {

struct GroupResults;
struct GroupWork;
struct SaState;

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
    StageActor::extend<Takes<Announcement>, Takes<AttachSa>, Takes<ServeGroups>, Takes<Tick>>;

using SaActor =
    MadListener::extend<Takes<Traps>, Takes<Announcement>, Answers<TakeSaSnapshot, SaSnapshot>,
                        Takes<GroupUpdate>, Takes<SmpResults>, Takes<Tick>>;

}  // namespace weft
