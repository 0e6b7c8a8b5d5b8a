#pragma once

#include "core/base/source_text.hpp"
#include "core/services/queries/prefix_routes.hpp"

namespace weft {

/// Every query for another subnet looks through all routes, so their number is limited.
inline constexpr std::size_t prefix_route_limit = 4096;

/// Reads lines of `PREFIX GUID`. Both are hexadecimal, with or without `0x`, or `*` for any.
PrefixRoutes parse_prefix_routes(const SourceText& source, Diagnostics& diagnostics);

}  // namespace weft
