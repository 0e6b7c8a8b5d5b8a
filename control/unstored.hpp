#pragma once

#include "control/answers/json.hpp"
#include "control/daemon_link.hpp"

namespace weft::control {

/// The files whose writes fail or hang, each as `path` and `cause`.
Json unstored_json(const StorageState& state);

/// Waits a moment for the write of one of Weft's own files. The answer gets `unstored`, which lists
/// the file if it does not hold the command's effect.
Json with_storage(Json answer, DaemonLink& daemon, std::string_view name);

}  // namespace weft::control
