#pragma once

#include "control/daemon_link.hpp"
#include "messages/cluster.hpp"

namespace weft {

using MemberCallsActor = NoteListener::extend<Answers<CallMember, MemberAnswered>>;

/// Carries calls to other members of a cluster, and gives theirs to `handler`.
MemberCallsActor spawn_member_calls(caf::actor_system& system, ReplicatorActor replicator,
                                    control::CallHandler handler);

}  // namespace weft
