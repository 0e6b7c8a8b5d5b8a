#pragma once

#include "core/base/source_text.hpp"
#include "core/fabric/topology/node_names.hpp"

namespace weft {

/// Reads lines of `GUID "name"`, the file that infiniband-diags share with the subnet manager.
NodeNames parse_node_name_map(const SourceText& source, Diagnostics& diagnostics);

}  // namespace weft
