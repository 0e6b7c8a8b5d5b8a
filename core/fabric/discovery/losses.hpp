#pragma once

#include "core/fabric/discovery/changes.hpp"

namespace weft {

/// What has gone from a fabric, with each cause given once. All indices are the earlier topology's.
struct Losses {
  /// A node whose loss explains others.
  struct Cause {
    NodeIndex node = no_node;
    /// Its links are up, and it does not answer. Otherwise it is a switch whose links are down.
    bool is_silent = false;
    /// Its ports that led to nodes which are still there.
    std::vector<PortIndex> links;
    /// What could be reached only through it.
    unsigned switches = 0;
    unsigned hosts = 0;
  };

  std::vector<Cause> causes;
  /// The links that went down by themselves, each by one end.
  std::vector<PortIndex> links;
};

/// Sorts the `changes` from one topology to the next into causes and their consequences.
Losses explain_losses(const Topology& before, const Topology& after,
                      const TopologyChanges& changes);

/// Whether a port's link is up although its far end is not in the topology.
bool leads_to_silence(const Topology& topology, PortIndex port);

/// Whether the SM's adapter has no link, so that nothing can be known of the fabric.
bool is_cut_off(const Topology& topology);

}  // namespace weft
