#pragma once

#include "config/options.hpp"

namespace weft {

/// A digest of all that the operator has said about routing: the keys, and what their files hold.
/// Keys at their defaults do not count, so that a release with more keys gives the same digest.
std::uint64_t routing_digest(Options options);

}  // namespace weft
