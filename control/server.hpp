#pragma once

#include "control/answers/descriptor.hpp"
#include "control/api/api.hpp"
#include "control/dispatcher.hpp"
#include "control/tap_inbox.hpp"

namespace weft::control {

/// Serves the control socket, the metrics and the API on threads of its own, until it is destroyed.
class Server {
 public:
  /// Connections to the control socket: in all, and of others than the owner.
  static constexpr std::size_t most_connections = 128;
  static constexpr std::size_t most_guests = 96;
  static constexpr std::size_t most_scrapers = 8;
  /// In one second: from all others than the owner together, and scrapes from one address.
  static constexpr std::size_t most_guest_requests = 100;
  /// The changes, and the plans, that may wait or run at once. Reloads merge, and have no limit.
  static constexpr std::size_t most_slow_jobs = 4;
  /// The time in which a client must send a request, and read an answer.
  static constexpr std::chrono::seconds patience{60};

  virtual ~Server() = default;
};

/// The sockets listen already, and each may be closed.
std::unique_ptr<Server> start_server(Dispatcher dispatcher, std::shared_ptr<TapInbox> inbox,
                                     Descriptor control, Descriptor metrics, ApiListener api);

}  // namespace weft::control
