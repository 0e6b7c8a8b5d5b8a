#pragma once

#include <map>
#include <string>

#include "config/option_table.hpp"
#include "config/tolerance.hpp"
#include "core/base/source_text.hpp"

namespace weft {

/// The size limit of `opensm.conf`. A vendor's, with all its comments, has 45 KiB.
inline constexpr std::size_t options_file_limit = 1 << 20;
/// The most unknown keys that a file may hold. A vendor's has about 230.
inline constexpr std::size_t unknown_key_limit = 2000;

/// What is left of an `opensm.conf` once the options have been set.
struct OptionsFileNotes {
  /// Where each key last stands, without the line's text.
  std::map<std::string, SourceLocation> key_lines;
  /// The faults of the `qos_` keys, which are errors only if QoS ends up on.
  Diagnostics qos_faults;
};

/// Sets `options` from the lines of an `opensm.conf`. Of a repeated key, the last value holds.
OptionsFileNotes read_options_file(const SourceText& source, Options& options,
                                   Tolerance& tolerance);

/// Whether `path` is the default path `initial`, or that of another build of OpenSM.
bool is_default_path(std::string_view path, std::string_view initial);

}  // namespace weft
