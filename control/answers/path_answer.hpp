#pragma once

#include "control/answers/request.hpp"
#include "core/services/sa/path_resolver.hpp"

namespace weft::control {

/// The answer to `path`: what the SA would say, hop by hop, and why.
Json explain_path(const PathResolver& resolver, const Request& request);

/// The components of a query that are given, under the names that `path` takes.
Json traits_json(const QueryTraits& traits);

/// What chose the SL of a path that was found, as a phrase.
std::string explain_sl(const PathDecision& path);

}  // namespace weft::control
