#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/command_line.hpp"
#include "config/configuration.hpp"
#include "config/text_file.hpp"
#include "config/tolerance.hpp"

namespace weft {

inline constexpr const char* default_config_path = "/etc/opensm/opensm.conf";

/// The defaults, overridden by the environment, then by `opensm.conf`, then by the flags.
/// It reads no other file. Empty on any error.
std::optional<Options> load_options(const CommandLine& line, Diagnostics& diagnostics);

/// The options and every file that they name, or null on any error: all files or nothing. A
/// fault that `Tolerance` covers is no error.
std::shared_ptr<const Configuration> load_configuration(const CommandLine& line,
                                                        Diagnostics& diagnostics);

/// The same for SIGHUP. A key that needs a restart keeps its running value, with a warning, and
/// the keys that are not honoured are listed again only if the list has changed. It is an error if
/// the partition or policy file in use has gone, and so is any fault that is new.
std::shared_ptr<const Configuration> reload_configuration(const CommandLine& line,
                                                          const Configuration& running,
                                                          Diagnostics& diagnostics);

/// It is an error to go from partitions that keep ports apart to no partition file, since that is
/// what a lost file or key looks like.
void refuse_to_open_partitions(const Configuration& running, const Configuration& loaded,
                               Diagnostics& diagnostics);

/// The keys that differ between the two, and that a reload cannot change.
std::vector<std::string> keys_needing_restart(const Options& running, const Options& loaded);

/// Whether the user chose this path of `FileOptions`, so that a missing file is a fault. A default
/// path is not chosen even where `opensm.conf` spells it out, as every generated one does.
bool is_named(const std::string& path);

/// Reads the file at a path of `FileOptions`. If there is none, a default path passes in silence,
/// and a named one is reported as an error or a warning, as `if_missing` says.
std::optional<SourceText> read_optional_file(const std::string& path, Severity if_missing,
                                             Diagnostics& diagnostics,
                                             std::size_t limit = default_file_limit);

/// Reads and parses a file that the fabric can do without, so that no fault in it stops a start.
/// False if it could not be read.
bool read_advisory_file(const std::string& path, Configuration& configuration, Tolerance& tolerance,
                        const std::function<void(const SourceText&, Diagnostics&)>& parse,
                        std::size_t limit = default_file_limit);

}  // namespace weft
