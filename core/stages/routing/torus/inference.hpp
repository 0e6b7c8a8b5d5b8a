#pragma once

#include <optional>

#include "core/stages/routing/switch_graph.hpp"
#include "core/stages/routing/torus/torus_config.hpp"

namespace weft {

/// The configuration of the torus or mesh that the cabling forms; nothing if it forms none.
///
/// A few switches and links may be missing and a few cables wrong. The switch with the lowest GUID
/// is the origin of each ring, and its port numbers order the dimensions and give their directions.
/// The answer for a damaged fabric can therefore differ from that for the whole one, and with it
/// the path SLs: keep the first answer for as long as it routes.
std::optional<TorusConfig> infer_torus(const std::shared_ptr<const SwitchGraph>& graph);

}  // namespace weft
