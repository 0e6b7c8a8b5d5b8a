#pragma once

#include "messages/announcement.hpp"
#include "messages/stages.hpp"

namespace weft {

struct GroupNews;
struct SaAnswer;
struct SaRequest;
struct SaState;

/// From the SA, which owns the groups, to the multicast actor, which owns trees and MFTs.
struct GroupUpdate {
  Epoch epoch = not_master;
  std::shared_ptr<const GroupNews> news;
};

/// A client's query for MFTRecords.
struct QueryMfts {
  std::shared_ptr<const SaRequest> request;
};

struct MftAnswer {
  /// Null if there is to be none. Nobody else keeps it.
  std::shared_ptr<SaAnswer> answer;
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

using MulticastActor = StageActor::extend<Takes<Announcement>, Takes<GroupUpdate>,
                                          Answers<QueryMfts, MftAnswer>, Takes<Tick>>;

/// Tells the SA of the multicast actor, before any sweep that goes through that one.
struct AttachMulticast {
  MulticastActor multicast;
};

using SaActor =
    MadListener::extend_with<StageActor>::extend<Takes<Traps>, Takes<Announcement>,
                                                 Takes<AttachMulticast>,
                                                 Answers<TakeSaSnapshot, SaSnapshot>, Takes<Tick>>;

}  // namespace weft
