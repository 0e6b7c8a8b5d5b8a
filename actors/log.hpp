#pragma once

#include "config/options.hpp"
#include "messages/hub.hpp"

namespace weft {

/// Starts the actor that writes events to the log, flushing each line. It is to be subscribed to
/// the hub. A daemon that has `detached` from its terminal also tells syslog what matters most.
/// It throws `std::runtime_error` if the log cannot be opened.
LogActor spawn_log(caf::actor_system& system, const LogOptions& options, bool detached = false);

}  // namespace weft
