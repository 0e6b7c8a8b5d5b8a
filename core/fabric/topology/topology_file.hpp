#pragma once

#include <optional>
#include <string>

#include "core/base/source_text.hpp"
#include "core/fabric/topology/blueprint.hpp"

namespace weft {

/// Reads the output of `ibnetdiscover`, `ibnetdiscover -p` or `iblinkinfo`, even as captured from a
/// terminal. Nodes keep the order of the file. A LID outside the unicast range counts as none.
std::optional<Blueprint> parse_topology(const SourceText& source, Diagnostics& diagnostics);

/// Whether a node's GUID is one that was made up for it, because its file gives none.
bool is_made_up(Guid guid);

/// A blueprint as `ibnetdiscover` would print it, which ibsim loads too.
std::string format_topology(const Blueprint& blueprint);

}  // namespace weft
