#include "actors/dump_writer.hpp"

#include "config/text_file.hpp"
#include "messages/events/daemon.hpp"

namespace weft {

bool DumpWriter::is_wanted(const Options& options) {
  return (options.log.log_flags & log_flag::routing) != 0 && !options.files.dump_files_dir.empty();
}

void DumpWriter::write(const Options& options, std::vector<DumpFile> files) {
  const std::lock_guard lock(mutex_);
  for (DumpFile& file : files) {
    const std::string path = fmt::format("{}/{}", options.files.dump_files_dir, file.name);
    waiting_[path] = std::move(file);
  }
  if (!thread_.joinable()) thread_ = std::jthread(std::bind_front(&DumpWriter::work, this));
  has_work_.notify_one();
}

void DumpWriter::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_work_.wait(lock, stop, [this] { return !waiting_.empty(); })) {
    const auto batch = std::exchange(waiting_, {});
    lock.unlock();
    for (const auto& [path, file] : batch) {
      if (const auto error = write_pieces_atomically(path, file.write))
        events_.publish(FileNotWritten{path, error.message()});
    }
    lock.lock();
  }
}

}  // namespace weft
