#pragma once

#include "config/command_line.hpp"
#include "control/daemon_link.hpp"
#include "control/observations.hpp"
#include "control/tap_terms.hpp"

namespace weft::control {

/// Who is at the other end of the socket.
struct Caller {
  std::uint32_t uid = 0;
  /// The daemon's own user, or root.
  bool is_owner = false;
};

/// Requests of one queue wait for each other, and for no others. Changes are made one at a time,
/// but a handover must not wait behind a sweep that is stuck.
enum class Queue : std::uint8_t { look, change, plan, handover };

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
  };

  struct Terms {
    std::shared_ptr<DaemonLink> daemon;
    std::shared_ptr<const Observations> observations;
    /// The daemon's own, from which a plan reads its files again.
    CommandLine line;
    Guid configured_guid{};
    std::string release;
    std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  };

  explicit Dispatcher(Terms terms) : terms_(std::move(terms)) {}

  /// It takes no time. The dispatcher outlives the job.
  Job accept(std::string_view line, Caller caller) const;

  const Terms& terms() const { return terms_; }
  DaemonLink& daemon() const { return *terms_.daemon; }
  /// Its subnet is null before the first exploration.
  FabricState fabric(const SweepState& state) const;

 private:
  Terms terms_;
};

}  // namespace weft::control
