#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "control/daemon_link.hpp"
#include "control/recorder/writer.hpp"

namespace weft::control {

/// Keeps a daemon's history. Any thread may use it, and none waits for the disk without a limit.
///
/// One thread writes. Another looks at the daemon after events, so that an actor which is slow to
/// answer delays no event. Each question gets a thread too. Those that use the disk are never
/// joined, since a hung mount does not let them go.
class Recorder : public std::enable_shared_from_this<Recorder> {
 public:
  /// The events that may wait for the disk. Later ones are dropped.
  static constexpr std::size_t most_waiting_events = 32'768;
  /// Questions that are under way at once, and the time that each may take.
  static constexpr std::size_t most_readers = 6;
  static constexpr std::chrono::seconds longest_reading{20};

  /// Gives the path of the file. It may wait for the disk.
  using Locate = std::function<std::string()>;

  /// `limit` is in bytes.
  explicit Recorder(std::int64_t limit) : limit_(limit) {}

  /// For all of the hub's events.
  void take(std::span<const Event> events, std::uint64_t lost);
  /// Starts to write.
  void open(std::shared_ptr<DaemonLink> daemon, Locate locate);
  /// The thread that looks at the daemon. The actors outlive it.
  void watch(DaemonLink& daemon, const std::stop_token& stop);
  /// Notes the daemon's configuration, fabric and counters, if there have been events since the
  /// last look. It may throw `NoAnswer`.
  void look(DaemonLink& daemon);
  /// Writes what waits, if the disk lets it, and ends all use of the daemon but by `watch`.
  /// False if a thread still uses the disk, so that static objects must not be destroyed.
  bool close();

  /// Runs `question` on all that has been taken and noted so far. It owns what it uses, since it
  /// may outlive the call. It throws `Refused`, and whatever that throws.
  void read(std::function<void(history::Database&)> question);
  /// Why the history is not being written, if so.
  std::optional<UnstoredFile> fault() const;

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  void write_until_closed(const std::string& path);
  /// Returns what went wrong, if anything.
  std::string write(std::optional<HistoryWriter>& writer, HistoryWork& work);
  /// Opens the file unless it is open. It throws the damage that a reader has met.
  void prepare(std::optional<HistoryWriter>& writer);
  void set_aside(std::optional<HistoryWriter>& writer, const std::string& damage);
  std::exception_ptr ask(const std::function<void(history::Database&)>& question,
                         std::uint64_t opening);

  // These need the lock.
  void take_work(HistoryWork& work);
  void publish(Event event);
  void note_reloader(const Event& event);
  bool hangs() const;

  const std::int64_t limit_;
  /// Keeps looks in order. It is taken before the other.
  std::mutex look_mutex_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<DaemonLink> daemon_;
  HistoryWork waiting_;
  std::weak_ptr<const CounterPoll> last_poll_;
  /// How often work has been added, and how much of that has been tried.
  std::uint64_t added_ = 0;
  std::uint64_t tried_ = 0;
  bool wants_look_ = true;
  bool has_poll_ = false;
  bool is_urgent_ = false;
  bool is_closing_ = false;
  bool is_writer_running_ = false;
  /// Those who have asked for a reload since the configuration last changed.
  std::set<std::string> reloaders_;
  std::weak_ptr<const Configuration> configuration_;
  std::string configured_by_;

  /// It no longer changes once the writer has located the file.
  std::string path_ = history::file_name;
  std::string fault_;
  std::optional<Clock::time_point> busy_since_;
  /// Counts the files that have been opened. `readable_` is the present one, or 0.
  std::uint64_t openings_ = 0;
  std::uint64_t readable_ = 0;
  /// What a reader has found wrong with the present file.
  std::string damage_;
  std::size_t readers_ = 0;
};

}  // namespace weft::control
