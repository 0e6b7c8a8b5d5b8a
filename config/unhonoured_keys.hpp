#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/options.hpp"
#include "core/base/diagnostics.hpp"

namespace weft {

/// A warning names at most this many keys that are not honoured. Beyond that it names features.
inline constexpr std::size_t most_keys_named = 12;

/// The keys that ask for something which Weft does not do, in alphabetical order.
std::vector<std::string> keys_not_honoured(const Options& options);

/// Warns of those keys in one short line.
void warn_of_unhonoured(std::span<const std::string> keys, const SourceLocation& where,
                        Diagnostics& diagnostics);

}  // namespace weft
