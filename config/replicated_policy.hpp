#pragma once

#include "config/configuration.hpp"
#include "core/cluster/replication/policy_records.hpp"

namespace weft {

/// The partitions, the M_Key and the QoS of a configuration.
PolicyTexts policy_of(const Configuration& configuration);

/// A configuration with another member's partitions and QoS, and the keys that this changes in
/// `inherited_keys`. It is `own` itself if none changes, or on an error.
std::shared_ptr<const Configuration> with_policy(const std::shared_ptr<const Configuration>& own,
                                                 const PolicyTexts& policy,
                                                 Diagnostics& diagnostics);

}  // namespace weft
