#pragma once

#include "core/services/sa/sa_state.hpp"
#include "messages/cluster.hpp"
#include "messages/hub.hpp"
#include "messages/sa.hpp"

namespace weft {

/// Sends the SA's replies. In a cluster, one that may confirm a registration waits until the
/// replicator has the change. It waits for no standby. It runs inside the SA's actor.
class JournalGate {
 public:
  /// Without a cluster, `replicator` is null. The publisher outlives it.
  JournalGate(SaActor::pointer self, SchedulerActor scheduler, ReplicatorActor replicator,
              const Publisher& events)
      : self_(self),
        events_(events),
        scheduler_(std::move(scheduler)),
        replicator_(std::move(replicator)) {}

  /// Starts the SA's state afresh. Replies of an earlier epoch that still wait are dropped.
  void begin(Epoch epoch);
  /// Takes what one turn of the SA has changed, and all that it has answered.
  void pass(const SaEdits& edits, std::vector<MadPacket> replies);

 private:
  void flush();
  void send(std::vector<MadPacket> replies);

  SaActor::pointer self_;
  const Publisher& events_;
  SchedulerActor scheduler_;
  ReplicatorActor replicator_;
  /// What gathers while the replicator has one journal.
  Journal next_;
  std::vector<MadPacket> waiting_;
  bool is_busy_ = false;
};

}  // namespace weft
