#pragma once

#include <optional>
#include <string>

#include "core/base/diagnostics.hpp"
#include "core/inspect/cabling/cabling.hpp"

namespace weft {

/// The most bytes in a topology file.
inline constexpr std::size_t topology_limit = 128 << 20;

/// The fabric that a shape such as `torus:4x4x4` or an ibnetdiscover file describes. A file whose
/// name looks like a shape is given as `./NAME`.
std::optional<Blueprint> load_fabric(const std::string& file_or_shape, Diagnostics& diagnostics);

/// Reads a file of expected cabling, in any format that `parse_cabling` knows.
std::optional<Cabling> load_cabling(const std::string& path, Diagnostics& diagnostics);

}  // namespace weft
