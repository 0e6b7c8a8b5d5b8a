#pragma once

#include "core/cluster/replication/records.hpp"
#include "core/fabric/topology/topology.hpp"

namespace weft {

/// One record for each node, with its ports and cables. Nothing in it depends on where the SM is.
Records topology_records(const Topology& topology);
/// What turns the records of one topology into those of another.
std::vector<RecordChange> topology_changes(const Topology& before, const Topology& after);

/// The topology as an SM on the port `local` would have found it in the sweep `generation`.
/// Nothing if the records are malformed or lack that port.
std::optional<Topology> read_topology(const Records& records, Guid local, Generation generation);

}  // namespace weft
