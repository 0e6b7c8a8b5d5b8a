#pragma once

#include <future>

#include "config/options.hpp"
#include "core/sa/sa_state.hpp"

namespace weft {

/// Where the SA's state is stored; empty if nothing is.
std::string sa_state_path(const FileOptions& files);

struct StoredSaState {
  std::string path;
  SaState state;
};

/// Reads the newer of Weft's own file and `sa_db_file`. An own file that cannot be read is renamed
/// to end in `.rejected`, since the next write would replace it.
std::optional<StoredSaState> load_sa_state(const FileOptions& files, Diagnostics& diagnostics);

/// Formats and writes the state on a thread of its own. Only the file's owner may read it.
std::future<std::error_code> store_sa_state(std::string path, SaState state);

}  // namespace weft
