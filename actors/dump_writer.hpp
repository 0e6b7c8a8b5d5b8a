#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "config/options.hpp"
#include "core/stages/routing/dumps.hpp"
#include "messages/hub.hpp"

namespace weft {

/// Writes an actor's dump files on a thread of its own, since large ones take minutes. A file that
/// still waits is replaced by a newer one of its name. All are written before this is destroyed.
class DumpWriter {
 public:
  explicit DumpWriter(Publisher events) : events_(std::move(events)) {}

  static bool is_wanted(const Options& options);
  void write(const Options& options, std::vector<DumpFile> files);

 private:
  void work(const std::stop_token& stop);

  Publisher events_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  /// By path.
  std::map<std::string, DumpFile> waiting_;
  std::jthread thread_;
};

}  // namespace weft
