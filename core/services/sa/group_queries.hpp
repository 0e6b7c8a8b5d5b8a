#pragma once

#include "core/services/multicast/group.hpp"
#include "core/services/queries/requester.hpp"

namespace weft {

/// Answers a query for MCMemberRecords. Only the SA_Key shows members; without it, each group is
/// one record that names no port. `groups` must outlive the scan.
SaOutcome query_groups(const SaRequest& request, const Requester& requester, const Groups& groups);

/// Whether a PathRecord query names a multicast GID or LID as its destination.
bool is_path_to_group(const SaRequest& request);

/// Answers such a query. `source` is the end port that it names, or else the requester.
SaAnswer query_path_to_group(const SaRequest& request, const Requester& requester, PortIndex source,
                             const Groups& groups);

}  // namespace weft
