#pragma once

#include <optional>
#include <string_view>

#include "core/stages/routing/engine.hpp"

namespace weft {

/// The engine of this name, in any letter case.
std::optional<Engine> find_engine(std::string_view name);

/// The name of every engine, the default first.
std::vector<std::string_view> engine_names();

/// The keys of `opensm.conf` that are set and that this engine pays no heed to.
std::vector<std::string_view> keys_not_followed(std::string_view engine, const RoutingInput& input);

}  // namespace weft
