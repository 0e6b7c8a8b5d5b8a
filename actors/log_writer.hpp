#pragma once

#include <memory>

#include "config/options.hpp"
#include "messages/event.hpp"

namespace spdlog {
class logger;  // NOLINT(readability-identifier-naming)
}

namespace weft {

/// The log's destinations, levels and size limit.
///
/// Beside a log file there is a second, short log of warnings, errors and changes in the daemon's
/// and the subnet's state. It goes to standard error, or to syslog once the daemon has `detached`.
class LogWriter {
 public:
  /// Throws `std::runtime_error` if the log cannot be opened.
  LogWriter(LogOptions options, bool detached);

  void write(const Event& event);
  /// Says that events came faster than the log could take them.
  void write_gap(std::uint64_t lost);
  void set_flags(std::uint8_t log_flags) { options_.log_flags = log_flags; }
  /// Opens the file by its name again. If that fails, the old one stays in use.
  void reopen();

 private:
  void write(const EventKind& kind, std::chrono::system_clock::time_point time,
             std::string_view text);

  LogOptions options_;
  std::shared_ptr<spdlog::logger> log_;
  /// Null unless `log_` is a file.
  std::shared_ptr<spdlog::logger> headlines_;
};

}  // namespace weft
