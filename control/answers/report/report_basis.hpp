#pragma once

// What only the daemon can tell `weft report`: the settings in force, where its files are, and
// the fabric in the simulator's terms.

#include "config/configuration.hpp"
#include "control/answers/json.hpp"

namespace weft::control {

/// The settings that are not at their default, without secrets, and the absolute paths of the log,
/// the cache folder and those files that hold no secret.
Json report_basis(Options options, const std::optional<std::string>& options_path);

/// The same with the partitions and the QoS policy in force, and the fabric if it is known.
Json report_basis(const Configuration& configuration,
                  const std::optional<std::string>& options_path, const Topology* topology);

/// An `opensm.conf` with a basis's `settings` that reaches nothing outside its folder: no path,
/// address or program of the site's. `files` gives the copy to use for each key that names a file.
std::string replay_options(const std::string& settings,
                           const std::map<std::string, std::string>& files);

/// A profile for `weft-sim` that gives each node the capacities that it has shown.
std::string hardware_profile(const Topology& topology);

}  // namespace weft::control
