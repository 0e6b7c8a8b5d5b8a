#pragma once

#include "core/cluster/election/watermark.hpp"
#include "core/cluster/replication/records.hpp"
#include "core/cluster/replication/status.hpp"
#include "messages/keys.hpp"
#include "messages/notes.hpp"

namespace weft {

class Topology;
struct NetworkEvent;
struct Routes;

/// Asks for the subnet managers that this one knows of.
struct AskMembers {};

struct Members {
  /// Whether this SM has `cluster_listen`.
  bool is_clustered = false;
  /// This SM first.
  std::vector<MemberStatus> members;
};

/// Gives mastership to the best standby. This SM then stays aside, whatever its rank, for as long
/// as another can be master.
struct HandOver {
  /// Ends an earlier handover, so that rank decides again.
  bool undo = false;
  /// This SM stays aside after a restart too.
  bool persist = false;
};

struct HandedOver {
  bool done = false;
  /// The new master, if there is one.
  Guid successor{};
  /// What happened, for the operator. Safe to print.
  std::string text;
};

/// A master's changes to the replicated state. Nobody may hear of them before the answer.
struct Journal {
  Epoch epoch = not_master;
  StateChanges changes;
};

struct Journaled {
  /// False if this SM is no longer the master of that epoch, so the changes must not be confirmed.
  bool holds = false;
};

/// Has the election tell standbys through the fabric how far this master has got. So a standby
/// learns what it lacks even when the replication link is cut.
struct Vouch {
  Epoch epoch = not_master;
  Watermark mark;
  /// Those that are told at once. The others hear with the next poll.
  std::vector<Guid> standbys;
};

/// The link to the master is lost. That is a reason to poll it, and no more.
struct PollLeader {};

/// How far a standby's copy has got.
struct CopyReaches {
  Watermark mark;
  /// See `Replication::candidates`.
  std::vector<Guid> candidates;

  bool operator==(const CopyReaches&) const = default;
};

using Voucher = caf::typed_actor<Answers<Vouch, Journaled>, Takes<PollLeader>, Takes<CopyReaches>>;

/// Answered when a standby has all of the state, or has had its time to get it.
struct Drain {
  Guid successor{};
  /// It has said through the fabric that it is a member, so a link to it is worth waiting for.
  bool is_member = false;
};

/// Asks for the fabric as the last master left it.
struct Recall {
  Generation generation = 0;
};

struct Recalled {
  /// As seen from the local port. Null unless it is sure to be the master's last.
  std::shared_ptr<const Topology> topology;
};

/// A sweep is about to write. Answered once no standby takes the replicated tables for installed.
struct BeginWrites {
  SweepContext context;
  std::shared_ptr<const Topology> topology;
  /// The sweep does not know yet whether hosts have to register again.
  bool sa_is_new = false;
};

struct Inherited {
  /// Null once the SA of this epoch has started.
  std::shared_ptr<const TakeoverState> takeover;
  /// What the sweep is to follow: until a reload, it has the last master's partitions and QoS.
  std::shared_ptr<const Configuration> configuration;
};

/// What a sweep has left in the fabric.
struct EndWrites {
  SweepContext context;
  /// Either may be null.
  std::shared_ptr<const Topology> topology;
  std::shared_ptr<const Routes> routes;
  /// Every device has acknowledged all that it is to hold.
  bool settled = false;
  /// No host is still to be told to register again.
  bool registered = false;
};

/// From the network's threads to the replicator. Nobody else keeps `event`.
struct NetworkInput {
  std::shared_ptr<NetworkEvent> event;
};

using ReplicatorActor =
    caf::typed_actor<Takes<Announcement>, Answers<Journal, Journaled>, Answers<Drain, Done>,
                     Answers<Recall, Recalled>, Answers<BeginWrites, Inherited>, Takes<EndWrites>,
                     Answers<AskMembers, Members>, Takes<NetworkInput>, Takes<Reconfigure>,
                     Takes<FollowKeys>, Takes<ListenForNotes>, Takes<SendNote>, Takes<Tick>>;

}  // namespace weft
