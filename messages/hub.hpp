#pragma once

#include "messages/common.hpp"
#include "messages/event.hpp"

namespace weft {

/// Events in order. The next batch is sent when this one is answered.
struct EventBatch {
  std::vector<Event> events;
  /// How many were dropped before these, because the subscriber's queue was full.
  std::uint64_t lost = 0;
};

using Subscriber = caf::typed_actor<Answers<EventBatch, Done>>;

/// Asks for events from now on, until the subscriber ends.
struct Subscribe {
  Subscriber subscriber;
  Severity least = Severity::debug;
  /// The events that may wait for it. On overflow the oldest is dropped.
  std::size_t capacity = 4096;
  /// For how long events below `info` may wait for others. A sweep has dozens, and each batch wakes
  /// several threads.
  Duration patience{};
};

/// Too short for a reader to notice, and long enough for a small sweep to end.
inline constexpr std::chrono::milliseconds usual_patience{20};

/// Answered once every subscriber has taken all events so far.
struct Flush {};

using HubActor =
    caf::typed_actor<Takes<Event>, Takes<Subscribe>, Answers<Flush, Done>, Takes<Tick>>;

/// Closes the log file and opens it again, after it has been rotated.
struct ReopenLog {};

using LogActor = Subscriber::extend<Takes<Reconfigure>, Takes<ReopenLog>>;

/// An actor's way to publish events.
class Publisher {
 public:
  /// `source` must live for ever, as an actor's `name` does.
  Publisher(HubActor hub, std::string_view source) : hub_(std::move(hub)), source_(source) {}

  /// The sweep that later events belong to.
  void set_generation(Generation generation) { generation_ = generation; }

  template <EventBody T>
  void publish(T body) const {
    Event event(std::move(body));
    event.time = std::chrono::system_clock::now();
    event.source = source_;
    event.generation = generation_;
    caf::anon_send(hub_, std::move(event));
  }

 private:
  HubActor hub_;
  std::string_view source_;
  Generation generation_ = 0;
};

}  // namespace weft
