#pragma once

#include <memory>

#include "core/cluster/replication/settings.hpp"
#include "transport/member_network.hpp"

namespace weft {

/// Links to the other members by CAF's remote actors over mutual TLS. They run in an actor system
/// of their own, so that a member can send to one gateway actor and to nothing of the daemon's.
/// It throws if a certificate file is unfit, or the address is taken.
std::unique_ptr<MemberNetwork> open_member_network(
    const ClusterSettings& settings, std::uint32_t version = cluster_protocol_version);

}  // namespace weft
