#pragma once

#include "actors/storage.hpp"
#include "core/services/sa/administrator.hpp"

namespace weft {

/// The SA's state file in the cache folder. It is formatted and written away from the SA, so that
/// no request waits for the disk.
class SaStateStore {
 public:
  /// The publisher outlives it.
  SaStateStore(std::shared_ptr<Storage> storage, const Publisher& events)
      : storage_(std::move(storage)), events_(events) {}

  /// The newer of the stored state and `sa_db_file`; an empty state if that cannot be read, and a
  /// stored one is then set aside. From now on the file is not complete, whatever it says.
  SaState load(const std::string& sa_db_file) const;

  /// Whether `keep_up` has more to do.
  bool is_behind(std::uint64_t revision) const;
  /// Starts a write if the state has changed, unless the last one was a moment ago.
  void keep_up(const Administrator& sa, Instant now);
  /// Has this state written at once. The next `keep_up` writes again.
  void store(SaState state);

 private:
  std::shared_ptr<Storage> storage_;
  const Publisher& events_;
  std::optional<std::uint64_t> stored_;
  Instant last_write_;
};

}  // namespace weft
