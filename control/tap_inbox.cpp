#include "control/tap_inbox.hpp"

#include "messages/events/traces.hpp"
#include "messages/trace.hpp"

namespace weft::control {
namespace {

std::mutex tracing_mutex;
std::shared_ptr<TapInbox> tracing_inbox;

void observe_message(const char* from, const char* to, const std::type_info* type) {
  const std::string_view sender = from == nullptr ? "outside" : from;
  Event event(MessageSeen{sender, to, type});
  event.source = sender;
  const std::scoped_lock lock(tracing_mutex);
  if (tracing_inbox) tracing_inbox->add_trace(std::move(event));
}

}  // namespace

Stream stream_of(Topic topic) {
  if (topic == Topic::mads) return Stream::mads;
  return topic == Topic::messages ? Stream::messages : Stream::hub;
}

void TapInbox::set_wake(std::function<void()> wake) {
  const std::scoped_lock lock(mutex_);
  wake_ = std::move(wake);
  if (wake_ && !waiting_.events.empty()) wake_();
}

void TapInbox::add(std::span<const Event> events, std::uint64_t lost) {
  const std::scoped_lock lock(mutex_);
  waiting_.lost[raw(Stream::hub)] += lost;
  for (const Event& event : events) {
    generation_ = std::max(generation_, event.generation);
    push(event);
  }
}

void TapInbox::add_trace(Event event) {
  const std::scoped_lock lock(mutex_);
  event.time = std::chrono::system_clock::now();
  event.sequence = ++sequences_[raw(stream_of(event.kind.topic))];
  event.generation = generation_;
  push(std::move(event));
}

void TapInbox::push(Event event) {
  const auto stream = raw(stream_of(event.kind.topic));
  if (counts_[stream] == capacity) {
    ++waiting_.lost[stream];
    return;
  }
  ++counts_[stream];
  waiting_.events.push_back(std::move(event));
  if (wake_ && waiting_.events.size() == 1) wake_();
}

TapInbox::Batch TapInbox::take() {
  const std::scoped_lock lock(mutex_);
  counts_ = {};
  return std::exchange(waiting_, {});
}

void trace_messages(std::shared_ptr<TapInbox> inbox) {
  const std::scoped_lock lock(tracing_mutex);
  message_observer = inbox ? observe_message : nullptr;
  tracing_inbox = std::move(inbox);
}

}  // namespace weft::control
