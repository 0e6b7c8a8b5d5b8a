#pragma once

#include <memory>

#include "core/stages/partitions/partition_config.hpp"

namespace weft {

/// Reads `partitions.conf`. Null on any error. Without `qos`, every partition has SL 0.
std::shared_ptr<const PartitionConfig> parse_partitions(SourceText source, bool qos,
                                                        Diagnostics& diagnostics);

}  // namespace weft
