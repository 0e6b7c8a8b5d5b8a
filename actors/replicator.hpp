#pragma once

#include "actors/services.hpp"
#include "transport/member_network.hpp"

namespace weft {

/// Starts the actor that keeps the standbys' copies of a master's state, and a standby's own. It
/// has no say in who is master.
ReplicatorActor spawn_replicator(const Services& services, std::shared_ptr<MemberNetwork> network);

}  // namespace weft
