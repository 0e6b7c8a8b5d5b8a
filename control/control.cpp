#include "control/control.hpp"

#include "control/answers/socket_path.hpp"
#include "control/http/server.hpp"
#include "core/base/text.hpp"
#include "messages/events/daemon.hpp"

namespace weft::control {

Control::Control(const Options& options, CommandLine line, std::string release)
    : line_(std::move(line)), configured_guid_(options.guid), release_(std::move(release)) {
  open_socket(options);
  const std::string& address = options.control.metrics_address;
  try {
    if (!address.empty()) metrics_ = http::listen_on_tcp(address);
  } catch (const std::runtime_error& error) {
    metrics_problem_ =
        fmt::format("cannot serve metrics on {}: {}", printable(address), error.what());
  }
}

void Control::open_socket(const Options& options) {
  const std::string& named = options.control.control_socket;
  const std::string path = named.empty() ? default_socket_path() : named;
  if (named == "none") {
    outcome_.problem = "control_socket is none";
    return;
  }
  if (named.empty() && !options.simulate.empty() && path == system_socket_path) {
    outcome_ = {.problem = "a simulation has no socket without --control-socket or OSM_CACHE_DIR",
                .severity = Severity::info};
    return;
  }
  try {
    socket_.emplace(path, options.control.control_group);
    outcome_.path = printable(path);
  } catch (const std::runtime_error& error) {
    const std::string problem =
        fmt::format("cannot make the control socket {}: {}", printable(path), error.what());
    if (!named.empty() && dynamic_cast<const SocketInUse*>(&error) != nullptr)
      throw std::runtime_error(problem);
    outcome_ = {.problem = problem + "; --control-socket PATH puts it elsewhere",
                .severity = Severity::warning};
  }
}

EventSink Control::event_sink() const {
  if (!socket_ && !metrics_.is_open()) return [](std::span<const Event>, std::uint64_t) {};
  return [observations = observations_, inbox = inbox_](std::span<const Event> events,
                                                        std::uint64_t lost) {
    observations->take(events);
    inbox->add(events, lost);
  };
}

std::unique_ptr<Server> Control::serve(const std::shared_ptr<DaemonLink>& daemon) {
  daemon->publish(Event(outcome_));
  if (!metrics_problem_.empty())
    daemon->publish(Event(FileDiagnostic{{Severity::warning, {}, metrics_problem_}}));
  if (!socket_ && !metrics_.is_open()) return nullptr;
  return start_server(Dispatcher({daemon, observations_, line_, configured_guid_, release_}),
                      inbox_, socket_ ? socket_->take_socket() : Descriptor(), std::move(metrics_));
}

}  // namespace weft::control
