#pragma once

#include <string>
#include <unordered_map>

#include "core/base/ids.hpp"

namespace weft {

/// The names that a site gives to nodes in place of their descriptions, by node GUID.
using NodeNames = std::unordered_map<Guid, std::string>;

}  // namespace weft
