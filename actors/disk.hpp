#pragma once

#include <functional>
#include <memory>
#include <system_error>

#include "core/base/time.hpp"

namespace weft {

/// Where `Storage` has its file operations carried out. A test's disk fails and hangs on demand.
class Disk {
 public:
  enum class Access { read, write };
  using Operation = std::function<std::error_code()>;
  using Ended = std::function<void(std::error_code)>;

  virtual ~Disk() = default;

  /// Starts an operation. `ended` is called on any thread, and never if the disk hangs for good.
  virtual void start(Access access, Operation operation, Ended ended) = 0;
  /// Calls `action` later, on any thread.
  virtual void after(Duration delay, std::function<void()> action) = 0;
  /// For how long a thread blocks that is ready to wait this long. In virtual time, not at all.
  virtual Duration blocking_time(Duration patience) const = 0;
  /// The date that stored times are reckoned by.
  virtual std::chrono::system_clock::time_point date() const = 0;
};

/// Gives each operation a thread that nobody joins, since a hung mount never lets it go.
std::shared_ptr<Disk> system_disk();

}  // namespace weft
