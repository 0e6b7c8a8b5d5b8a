#pragma once

#include <functional>
#include <mutex>
#include <span>

#include "messages/event.hpp"

namespace weft::control {

/// Where a tap's events come from. Each stream has its own sequence numbers.
enum class Stream : std::uint8_t { hub, messages, mads };
inline constexpr std::size_t stream_count = 3;

Stream stream_of(Topic topic);

/// Carries events from the actors' threads to the tap's, and never makes an actor wait for more
/// than a lock. On overflow the newest event of that stream is dropped.
class TapInbox {
 public:
  static constexpr std::size_t capacity = 65'536;

  struct Batch {
    std::vector<Event> events;
    /// By stream.
    std::array<std::uint64_t, stream_count> lost{};
  };

  /// `wake` is called for the first event after each `take`, and at once if some wait.
  void set_wake(std::function<void()> wake);
  void add(std::span<const Event> events, std::uint64_t lost);
  /// Gives the event its time, its sequence number and the latest generation.
  void add_trace(Event event);
  Batch take();

 private:
  void push(Event event);

  std::mutex mutex_;
  std::function<void()> wake_;
  Batch waiting_;
  std::array<std::size_t, stream_count> counts_{};
  std::array<std::uint64_t, stream_count> sequences_{};
  Generation generation_ = 0;
};

/// Shows all messages between the actors of this process to an inbox, or with null to none.
void trace_messages(std::shared_ptr<TapInbox> inbox);

}  // namespace weft::control
