#pragma once

#include <optional>
#include <string>

#include "core/base/diagnostics.hpp"
#include "core/fabric/topology/blueprint.hpp"

namespace weft {

/// The fabric that a shape such as `torus:4x4x4` or an ibnetdiscover file describes. A file whose
/// name looks like a shape is given as `./NAME`.
std::optional<Blueprint> load_fabric(const std::string& file_or_shape, Diagnostics& diagnostics);

}  // namespace weft
