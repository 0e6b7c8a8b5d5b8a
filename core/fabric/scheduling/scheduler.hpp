#pragma once

#include "core/fabric/scheduling/send_queue.hpp"

namespace weft {

/// The policy for sending requests of any class through one port. Each queue pair has a window for
/// each priority, so polling takes no slot that a repair could use.
class Scheduler {
 public:
  /// Recent kernels hold back an agent's SMPs beyond 128. The rest are for polling and for SMInfo.
  static constexpr std::uint32_t widest_smp_window = 120;
  static constexpr std::uint32_t polling_smp_window = 4;
  /// For each priority on queue pair 1, whose receive queue the SA's requests share.
  static constexpr std::uint32_t widest_general_window = 64;

  /// A repair computes between its SMPs, so polls wait for this long after the last of them.
  static constexpr std::chrono::milliseconds poll_delay{100};
  /// While sweeps go on and on, polls are held back and let through in turns of this length.
  static constexpr std::chrono::seconds poll_turn{1};

  Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  void configure(const SchedulerSettings& settings);
  KeyRing& keys() { return state_.keys; }
  /// From now on a Set is sent, or sent again, only if it is of this epoch and the lease still
  /// runs.
  void set_epoch(Epoch epoch, Instant lease_end = Instant::max());

  void submit(Submitter submitter, Epoch epoch, const MadRequest& request,
              Priority priority = Priority::normal);
  /// The next MAD to send, while the windows allow one.
  std::optional<Transmission> next(Instant now);

  /// Takes an answer. False if it matches nothing in flight.
  bool on_response(std::span<const std::uint8_t> response, Instant now);
  /// The port has given up waiting for an answer.
  void on_timeout(const MadHeader& request) { queue_of(request).on_timeout(request); }
  /// The port did not take a try.
  void on_send_failure(const MadHeader& request) { queue_of(request).on_send_failure(request); }
  /// The watchdog: treats requests that are long overdue as timed out.
  void expire(Instant now);

  /// The requests that have ended since this list was last cleared.
  std::vector<Completion>& completions() { return state_.completions; }
  std::size_t in_flight() const;
  /// Those of one queue pair, unless their answers have stopped coming.
  std::uint16_t awaited(std::uint32_t queue_pair, Instant now) const;
  /// Whether `next` may have a poll to give later, with no other input.
  bool has_polls() const { return !queues_[2 * raw(Priority::polling) + 1].is_idle(); }
  /// The queue of the SMPs that sweeps send.
  const SendQueue& smps() const { return queues_[0]; }
  /// Of both priorities on queue pair 0.
  RequestCounters smp_counters() const;

 private:
  SendQueue& queue(std::uint32_t queue_pair, Priority priority);
  SendQueue& queue_of(const MadHeader& header);
  bool holds_polls_back(Instant now) const;

  SchedulingState state_;
  /// By priority, and then by queue pair.
  std::array<SendQueue, SendQueue::most_queues> queues_;
  /// The last run of SMPs without a pause of `poll_delay`, and that delay after it.
  Instant sweeping_since_ = Instant::min();
  Instant sweeping_until_ = Instant::min();
};

}  // namespace weft
