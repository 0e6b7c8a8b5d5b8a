#pragma once

#include "core/fabric/topology/blueprint.hpp"

namespace weft {

/// What SHARP's aggregation nodes call themselves.
inline constexpr std::string_view aggregation_node_description =
    "Mellanox Technologies Aggregation Node";

/// Whether a node is the aggregation node inside a switch, which looks like an adapter on the
/// switch's last port. It is part of that switch, and no host.
bool is_aggregation_node(const Topology& topology, NodeIndex node);
bool is_aggregation_node(const Blueprint& blueprint, NodeIndex node);

/// Whether a port is a seen port of an adapter or a router, and not of an aggregation node.
bool is_host_port(const Topology& topology, PortIndex port);

}  // namespace weft
