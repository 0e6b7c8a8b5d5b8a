#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "config/options.hpp"

namespace weft {

/// The daemon's dealings with whoever started it: a shell, an init script or systemd.
class Service {
 public:
  /// With `daemon` it forks, so no thread may have started. The parent stays until the child is
  /// `ready` or has failed, and exits accordingly. Throws `std::runtime_error`.
  explicit Service(const ProcessOptions& options);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  /// The port is open and the actors run, or a reload is over. A standby is ready too.
  void ready();
  void reloading();
  void stopping();

  /// How often systemd wants `alive` to be called, if at all.
  std::optional<std::chrono::microseconds> watchdog_period() const;
  void alive();

 private:
  void detach();
  void take_pidfile(const std::string& path);

  /// The pipe on which the parent waits.
  int parent_ = -1;
  /// It stays open for its lock.
  int pidfile_ = -1;
  std::string pidfile_path_;
};

}  // namespace weft
