#pragma once

#include "sim/traffic/traffic.hpp"

namespace weft::sim {

/// The cabled ports of adapters, in the order of the fabric's nodes.
std::vector<PortIndex> host_ports(const Fabric& fabric);

// Each of these gives flows that are like `model`, but for their ends. No port sends to itself.

/// From every source to every destination. Each source begins with a destination of its own.
std::vector<Flow> flows_between(std::span<const PortIndex> sources,
                                std::span<const PortIndex> destinations, const Flow& model = {});
/// From each host to the one that is `distance` places after it, round the end.
std::vector<Flow> shifted_flows(std::span<const PortIndex> hosts, std::size_t distance,
                                const Flow& model = {});
/// Both ways between the two hosts of random pairs. With an odd number, one host is left out.
std::vector<Flow> paired_flows(std::span<const PortIndex> hosts, std::uint64_t seed,
                               const Flow& model = {});

}  // namespace weft::sim
