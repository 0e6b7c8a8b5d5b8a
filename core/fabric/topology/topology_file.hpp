#pragma once

#include <optional>
#include <string>

#include "core/base/source_text.hpp"
#include "core/fabric/topology/blueprint.hpp"

namespace weft {

/// Reads the output of `ibnetdiscover` or `ibnetdiscover -p`, even as captured from a terminal.
/// Nodes keep the order of the file. A LID outside the unicast range counts as unassigned.
std::optional<Blueprint> parse_topology(const SourceText& source, Diagnostics& diagnostics);

/// A blueprint as `ibnetdiscover` would print it, which ibsim loads too.
std::string format_topology(const Blueprint& blueprint);

/// `SDR` to `NDR`.
std::string_view to_string(LaneSpeed speed);
/// The speed with this name, in either letter case.
std::optional<LaneSpeed> parse_lane_speed(std::string_view name);

}  // namespace weft
