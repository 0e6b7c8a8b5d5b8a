#pragma once

#include <vector>

#include "core/fabric/topology/topology.hpp"

namespace weft {

/// Compares all but the counters and the port by which the question came in.
bool same_settings(PortInfo a, PortInfo b);

/// Whether the topologies are the same in all that any stage depends on.
bool same_state(const Topology& a, const Topology& b);

/// Whether all that differs is in links between switches, so that every end port is as it was.
bool differ_only_between_switches(const Topology& a, const Topology& b);

/// Whether `after` has the same names, cables and speeds, but for adapters that have gone.
bool lacks_only_hosts(const Topology& before, const Topology& after);

/// The port of `other` that is the same as `port` of `topology`, or `no_port`.
PortIndex same_port(const Topology& topology, PortIndex port, const Topology& other);

/// How a topology differs from an earlier one. A link is given by one of its ends.
struct TopologyChanges {
  /// Ports of the earlier topology. A link that went down and came back is lost and found.
  std::vector<PortIndex> lost_links;
  std::vector<PortIndex> found_links;
  /// Nodes of the earlier topology.
  std::vector<NodeIndex> lost_nodes;
  std::vector<NodeIndex> found_nodes;
  std::vector<NodeIndex> renamed_nodes;
};

TopologyChanges compare(const Topology& before, const Topology& after);

}  // namespace weft
