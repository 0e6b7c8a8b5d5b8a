#pragma once

#include "config/option_table.hpp"

namespace weft {

/// The rows of the option table for the keys that begin with `cluster_`.
OptionSection cluster_section(ClusterSettings& settings);

/// Reports a cluster that is half configured. There is none without certificates.
void check_cluster_keys(const ClusterSettings& settings, const SourceLocation& where,
                        Diagnostics& diagnostics);

}  // namespace weft
