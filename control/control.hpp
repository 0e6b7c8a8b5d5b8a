#pragma once

#include "config/command_line.hpp"
#include "config/options.hpp"
#include "control/listeners.hpp"
#include "control/observations.hpp"
#include "control/server.hpp"
#include "messages/events/control.hpp"

namespace weft::control {

/// A daemon's control socket and metrics, from its options.
class Control {
 public:
  /// Opens the sockets, so that a mistake shows before the fabric is touched. It throws
  /// `std::runtime_error` for one that the options name, and does without the default socket.
  Control(const Options& options, CommandLine line, std::string release);

  /// For all of the hub's events.
  EventSink event_sink() const;
  /// Answers requests for as long as the result lives, which the daemon's actor system outlives.
  std::unique_ptr<Server> serve(const std::shared_ptr<DaemonLink>& daemon);

 private:
  void open_socket(const Options& options);

  CommandLine line_;
  Guid configured_guid_;
  std::string release_;
  std::optional<SocketFile> socket_;
  Descriptor metrics_;
  std::string metrics_problem_;
  ControlOpened outcome_;
  std::shared_ptr<Observations> observations_ = std::make_shared<Observations>();
  std::shared_ptr<TapInbox> inbox_ = std::make_shared<TapInbox>();
};

}  // namespace weft::control
