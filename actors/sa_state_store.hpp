#pragma once

#include <future>

#include "actors/cache_folder.hpp"
#include "core/services/sa/administrator.hpp"

namespace weft {

/// The SA's state file in the cache folder. A thread of its own formats and writes it, so that no
/// request waits for the disk. One write is under way at most.
class SaStateStore {
 public:
  /// With an empty path nothing is stored. The publisher outlives it.
  SaStateStore(std::string cache_dir, const Publisher& events)
      : cache_(std::move(cache_dir), events), events_(events) {}
  SaStateStore(const SaStateStore&) = delete;
  SaStateStore& operator=(const SaStateStore&) = delete;

  /// The newer of the stored state and `sa_db_file`; an empty state if that cannot be read. A
  /// stored one is then renamed to end in `.rejected`, since the next write would replace it.
  SaState load(const std::string& sa_db_file) const;

  bool has_file() const;
  /// Whether `keep_up` has more to do.
  bool is_behind(std::uint64_t revision) const;
  /// Starts a write if the state has changed, unless the last one was a moment ago.
  void keep_up(const Administrator& sa, Instant now);
  /// Waits until the file holds this state. The next `keep_up` writes again.
  void store(SaState state);

 private:
  void begin_write(SaState state);
  void end_write();

  CacheFolder cache_;
  const Publisher& events_;
  std::future<std::error_code> write_;
  std::optional<std::uint64_t> stored_;
  Instant last_write_;
  std::error_code last_error_;
};

}  // namespace weft
