#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/base/source_text.hpp"
#include "core/stages/routing/torus/torus_config.hpp"

namespace weft {

/// Torus files are a few lines long.
inline constexpr std::size_t torus_file_limit = 1 << 20;

/// Reads `torus-2QoS.conf`. The result has at least one seed, and every seed is complete.
std::optional<TorusConfig> parse_torus_file(const SourceText& source, Diagnostics& diagnostics);

/// A configuration as a file that OpenSM reads too. `describe` gives a switch's name for the
/// comments, as one printable line.
std::string format_torus_file(const TorusConfig& config,
                              const std::function<std::string(Guid)>& describe = {});

}  // namespace weft
