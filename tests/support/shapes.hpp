#pragma once

#include <string>

#include "core/fabric/topology/blueprint.hpp"

namespace weft::testing {

/// The fabric of a shape or a topology file. It throws the diagnostics if that does not load.
Blueprint blueprint_of(const std::string& file_or_shape);

}  // namespace weft::testing
