#include "control/control.hpp"

#include "control/answers/socket_path.hpp"
#include "control/http/server.hpp"
#include "control/page/page.hpp"
#include "control/recorder/recorder.hpp"
#include "control/scheduler_user.hpp"
#include "core/base/text.hpp"
#include "messages/events/daemon.hpp"

namespace weft::control {

Control::Control(const Options& options, CommandLine line, std::string release)
    : line_(std::move(line)), configured_guid_(options.guid), release_(std::move(release)) {
  open_socket(options);
  page_address_ = options.control.page_address;
  if (options.control.history_max_size > 0 && !options.files.cache_dir.empty())
    recorder_ = std::make_shared<Recorder>(std::int64_t{options.control.history_max_size} << 20);
  const std::string& address = options.control.metrics_address;
  try {
    if (!address.empty()) metrics_ = http::listen_on_tcp(address);
  } catch (const std::runtime_error& error) {
    metrics_problem_ =
        fmt::format("cannot serve metrics on {}: {}", printable(address), error.what());
  }
  try {
    api_ = ApiListener::open(options.control);
  } catch (const std::runtime_error& error) {
    api_problem_ = fmt::format("cannot serve the API on {}: {}",
                               printable(options.control.api_listen), error.what());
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
    admit_scheduler(path, options.control.scheduler_user);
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

void Control::admit_scheduler(const std::string& path, const std::string& user) {
  try {
    if (!user.empty()) scheduler_uid_ = admit_user(path, user);
  } catch (const std::runtime_error& error) {
    scheduler_problem_ =
        fmt::format("scheduler_user cannot add jobs: {}; correct it or control_socket, and restart",
                    error.what());
  }
}

EventSink Control::event_sink() const {
  return [observations = observations_, inbox = inbox_, recorder = recorder_](
             std::span<const Event> events, std::uint64_t lost) {
    observations->take(events);
    // A tap that resumes counts on the inbox having whatever the history has.
    inbox->add(events, lost);
    if (recorder) recorder->take(events, lost);
  };
}

std::unique_ptr<Server> Control::serve(const std::shared_ptr<DaemonLink>& daemon) {
  daemon->publish(Event(outcome_));
  if (!scheduler_problem_.empty())
    daemon->publish(Event(FileDiagnostic{{Severity::warning, {}, scheduler_problem_}}));
  if (!metrics_problem_.empty())
    daemon->publish(Event(FileDiagnostic{{Severity::warning, {}, metrics_problem_}}));
  if (!api_problem_.empty()) {
    daemon->publish(Event(
        FileDiagnostic{{Severity::error, {}, api_problem_, "mend api_listen, and restart weftd"}}));
  }
  // The automatic drain and the calls of other members need the server, even if no socket does.
  return start_server(dispatcher(daemon), inbox_, socket_ ? socket_->take_socket() : Descriptor(),
                      std::move(metrics_), std::move(api_));
}

std::unique_ptr<http::Server> Control::serve_page(const std::shared_ptr<DaemonLink>& daemon) {
  if (page_address_.empty()) return nullptr;
  try {
    return start_page(dispatcher(daemon), http::listen_on_tcp(page_address_));
  } catch (const std::runtime_error& error) {
    const std::string problem =
        fmt::format("cannot serve the page on {}: {}", printable(page_address_), error.what());
    daemon->publish(Event(
        FileDiagnostic{{Severity::warning, {}, problem, "mend page_address, and restart weftd"}}));
    return nullptr;
  }
}

std::jthread Control::record(const std::shared_ptr<DaemonLink>& daemon,
                             std::function<std::string(const std::string&)> locate) {
  if (!recorder_) return {};
  recorder_->open(daemon, std::bind_front(std::move(locate), history::file_name));
  return std::jthread([recorder = recorder_, daemon](const std::stop_token& stop) {
    recorder->watch(*daemon, stop);
  });
}

bool Control::close_history() { return !recorder_ || recorder_->close(); }

Dispatcher Control::dispatcher(const std::shared_ptr<DaemonLink>& daemon) const {
  return Dispatcher(
      {daemon, observations_, line_, configured_guid_, release_, recorder_, scheduler_uid_});
}

}  // namespace weft::control
