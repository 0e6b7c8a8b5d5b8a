#pragma once

#include "core/cluster/replication/records.hpp"

namespace weft {

/// The partitions and QoS in force: by key of `opensm.conf`, its value or the text of its file.
using PolicyTexts = std::map<std::string, std::string>;

/// The changes that make the records hold this policy and no other. They lie in
/// `Section::progress`, where a member of release 0.1 ignores them.
std::vector<RecordChange> policy_changes(const RecordStore& records, const PolicyTexts& policy);

/// Empty if the records hold none.
PolicyTexts policy_in(const RecordStore& records);

}  // namespace weft
