#include "config/torus_loader.hpp"

#include <algorithm>

#include "config/loader.hpp"
#include "config/torus_file.hpp"
#include "core/stages/routing/torus/engine.hpp"

namespace weft {

bool needs_torus_file(const Options& options) {
  return std::ranges::count(options.routing.engines, torus_engine_name, &Engine::name) > 0;
}

void read_torus_file(Options& options, Diagnostics& diagnostics) {
  if (!needs_torus_file(options)) return;
  // Another engine in its place would change the SL of every path.
  const auto text = read_optional_file(options.files.torus_config, Severity::error, diagnostics,
                                       torus_file_limit);
  if (!text) return;
  if (auto config = parse_torus_file(*text, diagnostics))
    options.routing.torus = std::make_shared<const TorusConfig>(std::move(*config));
}

}  // namespace weft
