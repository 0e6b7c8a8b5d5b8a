#pragma once

#include <thread>

#include "config/command_line.hpp"
#include "config/options.hpp"
#include "control/http/server.hpp"
#include "control/listeners.hpp"
#include "control/observations.hpp"
#include "control/server.hpp"
#include "messages/events/control.hpp"

namespace weft::control {

/// A daemon's control socket, metrics, API, history and page, from its options.
class Control {
 public:
  /// Opens the sockets, so that a mistake shows before the fabric is touched. It throws
  /// `std::runtime_error` for one that the options name, and does without the default socket.
  Control(const Options& options, CommandLine line, std::string release);

  /// For all of the hub's events.
  EventSink event_sink() const;
  /// Answers requests for as long as the result lives, which the daemon's actor system outlives.
  std::unique_ptr<Server> serve(const std::shared_ptr<DaemonLink>& daemon);
  /// The same for the page. Null if there is none.
  std::unique_ptr<http::Server> serve_page(const std::shared_ptr<DaemonLink>& daemon);
  /// The same for the history. `locate` gives the path of a file in the cache folder.
  std::jthread record(const std::shared_ptr<DaemonLink>& daemon,
                      std::function<std::string(const std::string&)> locate);
  /// Stores the last events, unless the disk hangs. False if a thread still waits for it.
  bool close_history();

 private:
  void open_socket(const Options& options);
  Dispatcher dispatcher(const std::shared_ptr<DaemonLink>& daemon) const;
  void admit_scheduler(const std::string& path, const std::string& user);

  CommandLine line_;
  Guid configured_guid_;
  std::string release_;
  std::optional<SocketFile> socket_;
  std::optional<std::uint32_t> scheduler_uid_;
  std::string scheduler_problem_;
  Descriptor metrics_;
  std::string metrics_problem_;
  std::string page_address_;
  ApiListener api_;
  std::string api_problem_;
  ControlOpened outcome_;
  std::shared_ptr<Recorder> recorder_;
  std::shared_ptr<Observations> observations_ = std::make_shared<Observations>();
  std::shared_ptr<TapInbox> inbox_ = std::make_shared<TapInbox>();
};

}  // namespace weft::control
