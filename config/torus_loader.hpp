#pragma once

#include "config/options.hpp"
#include "core/base/diagnostics.hpp"

namespace weft {

/// Whether `routing_engine` names torus-2QoS.
bool needs_torus_file(const Options& options);

/// Reads the file `torus_config` into `options.routing.torus`, if an engine needs it.
void read_torus_file(Options& options, Diagnostics& diagnostics);

}  // namespace weft
