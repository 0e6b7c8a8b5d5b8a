#pragma once

#include "core/multicast/group.hpp"
#include "core/sa/asker.hpp"

namespace weft {

/// Answers a query for MCMemberRecords. Only the SA_Key shows members; without it, each group is
/// one record that names no port. `groups` must outlive the scan.
SaOutcome query_groups(const SaRequest& request, const Asker& asker, const Groups& groups);

/// Whether a PathRecord query names a multicast GID or LID as its destination.
bool is_path_to_group(const SaRequest& request);

/// Answers such a query. `source` is the end port that it names, or else the asker.
SaAnswer query_path_to_group(const SaRequest& request, const Asker& asker, PortIndex source,
                             const Groups& groups);

}  // namespace weft
