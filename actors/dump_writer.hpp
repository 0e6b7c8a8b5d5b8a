#pragma once

#include "actors/storage.hpp"
#include "config/options.hpp"
#include "core/stages/routing/dumps.hpp"

namespace weft {

/// Has an actor's dump files written. Large ones take minutes, so a file that still waits is
/// replaced by a newer one of its name.
class DumpWriter {
 public:
  explicit DumpWriter(std::shared_ptr<Storage> storage) : storage_(std::move(storage)) {}

  static bool is_wanted(const Options& options);
  void write(const Options& options, std::vector<DumpFile> files);

 private:
  std::shared_ptr<Storage> storage_;
};

}  // namespace weft
