#pragma once

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <map>
#include <mutex>

#include "actors/disk.hpp"
#include "config/text_file.hpp"
#include "messages/hub.hpp"
#include "messages/storage.hpp"

namespace weft {

/// Reads and writes every file that a daemon stores. A write keeps nobody waiting, and is tried
/// until it succeeds; a read waits for a limited time. Any thread may use it.
///
/// A name without a slash is that of a file in the cache folder, and any other is a path. If the
/// folder is another port's, the files in it end in this port's GUID.
class Storage : public std::enable_shared_from_this<Storage> {
 public:
  struct Terms {
    /// The cache folder. If it is empty, only paths are read and written.
    std::string folder;
    /// The local port.
    Guid port{};
    /// A folder in memory, for the marks of outdated files.
    std::string marks = "/dev/shm";
  };

  /// Gives a file's text piece by piece. It keeps its data alive, and may run more than once.
  using Content = std::function<void(const std::function<void(std::string_view)>&)>;

  /// What a read has found.
  struct Found {
    /// Empty if there is no such file, or it cannot be read.
    std::optional<SourceText> text;
    bool is_missing = false;
    bool lacks_last_newline = false;
    /// See `mark_outdated`.
    bool is_outdated = false;
    std::filesystem::file_time_type written = std::filesystem::file_time_type::min();
  };

  Storage(Terms terms, std::shared_ptr<Disk> disk, HubActor hub);

  bool has_folder() const { return !terms_.folder.empty(); }
  std::string path_of(const std::string& name) const;
  /// The path, once the folder's owner is known. It waits for the disk.
  std::string locate(const std::string& name);
  std::chrono::system_clock::time_point date() const { return disk_->date(); }

  /// The file as this daemon last wanted it, or else as the disk has it. One in the cache folder
  /// that cannot be read is set aside.
  Found read(const std::string& name, std::size_t limit, Diagnostics& diagnostics);
  /// Replaces the file, and any earlier content that still waits.
  void write(const std::string& name, std::string text, Readers readers);
  void write(const std::string& name, Content content, Readers readers);
  /// Calls `then` once the disk has the file's present content, or with the cause once a write of
  /// it has failed. It may be called on any thread, and must not use this object.
  void when_written(const std::string& name, std::function<void(const std::string&)> then);
  bool is_writing(const std::string& name) const;
  /// Whether the disk still lacks the last content.
  bool is_pending(const std::string& name) const;

  /// Has the file renamed to end in `.rejected` before it is next replaced.
  void set_aside(const std::string& name);
  /// Says that the file is behind until a later write has succeeded. The mark needs no disk, and
  /// later runs see it until the host reboots.
  void mark_outdated(const std::string& name);

  StorageState state() const;
  /// Gives the writes that are left one more try, and waits for those that make progress.
  void close();

 private:
  struct Reading {
    Found found;
    Diagnostics faults;
    /// Guarded by the mutex. The others are the disk's until this is set.
    std::optional<std::error_code> outcome;
  };

  struct File {
    /// Null once the disk has it.
    Content content;
    Readers readers = Readers::everyone;
    /// Counts the contents that it has been given.
    std::uint64_t version = 0;
    std::optional<std::uint64_t> outdated_version;
    /// Its last text, if that is small, for when the disk does not give it.
    std::shared_ptr<const std::string> known;
    /// The read under way, which all share who ask for the file meanwhile.
    std::shared_ptr<Reading> reading;
    /// Whoever asked for that read has stopped waiting.
    bool read_hangs = false;
    bool is_writing = false;
    bool is_rejected = false;
    /// The ticks since its write last made progress.
    std::atomic<unsigned> idle_ticks = 0;
    /// The ticks until a failed write is tried again, and between the last two tries.
    unsigned wait = 0;
    unsigned backoff = 0;
    std::string fault;
    /// See `when_written`, by the version that each waits for.
    std::multimap<std::uint64_t, std::function<void(const std::string&)>> waiting;
  };

  using Lock = std::unique_lock<std::mutex>;

  std::string locked_path_of(const std::string& name) const;
  std::string mark_of(const std::string& name) const;
  std::string locate_to_read(const std::string& name);

  Found read_disk(Lock& lock, const std::string& name, std::size_t limit, Diagnostics& diagnostics);
  void want(const std::string& name, Content content, Readers readers,
            std::shared_ptr<const std::string> text);
  bool is_due(const std::string& name, const File& file) const;
  void start_writes();
  std::error_code write_disk(const std::string& name, File& file, const Content& content);
  void end_write(const std::string& name, std::uint64_t version, std::error_code error);
  void tick();
  void note_fault(const std::string& name, File& file, std::string cause);

  const Terms terms_;
  const std::shared_ptr<Disk> disk_;
  mutable std::mutex mutex_;
  std::condition_variable ended_;
  /// Empty once it is closed, since a thread that hung may outlive the actors.
  std::optional<Publisher> events_;
  /// None is ever erased.
  std::map<std::string, File> files_;
  std::optional<Guid> owner_;
  std::uint64_t failures_ = 0;
  bool is_ticking_ = false;
  bool is_closing_ = false;
};

}  // namespace weft
