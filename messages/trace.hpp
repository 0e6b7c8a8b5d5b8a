#pragma once

#include <atomic>
#include <typeinfo>

namespace weft {

/// Told of a message on its way into a mailbox, on the sender's thread. The names live for ever;
/// `from` is null for a timer or a thread that is no actor.
using MessageObserver = void (*)(const char* from, const char* to, const std::type_info* type);

/// Null unless someone taps the topic `messages`.
inline std::atomic<MessageObserver> message_observer = nullptr;

/// The name of the actor that this thread is running.
inline thread_local const char* running_actor = nullptr;

}  // namespace weft
