#pragma once

#include <string>
#include <vector>

#include "config/option_table.hpp"
#include "core/base/source_text.hpp"

namespace weft {

/// The size limit of `opensm.conf`. A vendor's, with all its comments, has 45 KiB.
inline constexpr std::size_t options_file_limit = 1 << 20;
/// The most unknown keys that a file may hold. A vendor's has about 230.
inline constexpr std::size_t unknown_key_limit = 2000;

/// Sets `options` from the lines of an `opensm.conf`. Of a repeated key, the last value holds.
void read_options_file(const SourceText& source, Options& options, Diagnostics& diagnostics);

/// The keys that ask for something which Weft does not do, in alphabetical order.
std::vector<std::string> keys_not_honoured(const Options& options);

/// Whether `path` is the default path `initial`, or that of an OpenSM built from source.
bool is_default_path(std::string_view path, std::string_view initial);

}  // namespace weft
