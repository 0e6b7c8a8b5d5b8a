#pragma once

#include "config/option_value.hpp"
#include "core/stages/routing/settings.hpp"

namespace weft {

/// The key `routing_engine`. A vendor's adaptive engine becomes its static one, with a warning.
Value engines_value(RoutingSettings& routing);

/// The names that `routing_engine` takes, separated by commas.
std::string engine_list();

}  // namespace weft
