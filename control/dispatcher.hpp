#pragma once

#include <atomic>

#include "config/command_line.hpp"
#include "control/daemon_link.hpp"
#include "control/observations.hpp"
#include "control/tap_terms.hpp"

namespace weft::control {

class Recorder;

/// Who is at the other end of the socket.
struct Caller {
  std::uint32_t uid = 0;
  /// The daemon's own user, or root.
  bool is_owner = false;
};

/// Requests of one queue wait for each other, and for no others. Changes are made one at a time,
/// but a handover must not wait behind a sweep that is stuck. Changes of partitions are made
/// side by side, and share their writes.
enum class Queue : std::uint8_t { look, change, plan, handover, partition };

struct Reply {
  /// Without its line end.
  std::string line;
  /// Set if events are to follow.
  std::optional<TapTerms> tap;
};

/// The line that refuses a request.
std::string refusal_line(std::string code, const std::string& text);

/// Carries out the requests of the control protocol. Any thread may use it.
class Dispatcher {
 public:
  /// A request that has been read, and is allowed or refused.
  struct Job {
    Queue queue = Queue::look;
    /// It may take long, and does not throw.
    std::function<Reply()> run;
    /// Any number of them that wait together cost as much as one.
    bool merges = false;
  };

  struct Terms {
    std::shared_ptr<DaemonLink> daemon;
    std::shared_ptr<const Observations> observations;
    /// The daemon's own, from which a plan reads its files again.
    CommandLine line;
    Guid configured_guid{};
    std::string release;
    /// Null if there is no history.
    std::shared_ptr<Recorder> recorder;
    /// The user who may add jobs, and do nothing else.
    std::optional<std::uint32_t> scheduler_uid;
    std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  };

  explicit Dispatcher(Terms terms) : terms_(std::move(terms)) {}

  /// It takes no time. The dispatcher outlives the job.
  Job accept(std::string_view line, Caller caller) const;

  const Terms& terms() const { return terms_; }
  DaemonLink& daemon() const { return *terms_.daemon; }
  /// The daemon's files, with the history.
  StorageState storage() const;
  /// Its subnet is null before the first exploration.
  FabricState fabric(const SweepState& state) const;
  /// The same, but for the check of the cabling, which takes longest.
  FabricState unchecked_fabric(const SweepState& state) const;

 private:
  /// Belongs to the queue of changes.
  struct LastReload {
    /// How many reloads had been accepted when it began.
    std::uint64_t covers = 0;
    bool waited = false;
    Reply reply;
  };
  struct Reloads {
    std::atomic<std::uint64_t> accepted = 0;
    LastReload last;
  };

  /// A reload that begins after another was asked for answers that one too.
  Job merged_reload(bool waits, std::function<Reply()> reload) const;

  Terms terms_;
  std::shared_ptr<Reloads> reloads_ = std::make_shared<Reloads>();
};

}  // namespace weft::control
