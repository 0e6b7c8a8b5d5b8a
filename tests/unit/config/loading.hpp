#pragma once

#include <string>
#include <vector>

#include "config/loader.hpp"
#include "tests/support/temporary_folder.hpp"

namespace weft::testing {

/// What comes of an `opensm.conf` and flags.
struct Loaded {
  std::optional<Options> options;
  /// The messages, in which the file is `opensm.conf`.
  std::string said;
};

inline Loaded load(std::string_view file, std::vector<const char*> flags = {}) {
  static const TemporaryFolder folder;
  const std::string path = folder.write("opensm.conf", file);
  flags.insert(flags.begin(), {"-F", path.c_str()});
  Diagnostics diagnostics;
  const auto line = parse_command_line(flags, diagnostics);
  Loaded loaded{line ? load_options(*line, diagnostics) : std::nullopt, diagnostics.to_string()};
  const std::string prefix = folder.path();
  for (std::size_t at = 0; (at = loaded.said.find(prefix, at)) != std::string::npos;) {
    loaded.said.erase(at, prefix.size());
  }
  return loaded;
}

}  // namespace weft::testing
