#include "apps/weftd/daemon.hpp"

#include <malloc.h>

#include <atomic>
#include <csignal>
#include <iostream>

#include "actors/control_link.hpp"
#include "actors/event_hub.hpp"
#include "actors/log.hpp"
#include "actors/storage.hpp"
#include "actors/supervisor.hpp"
#include "apps/weftd/service.hpp"
#include "config/fabric_source.hpp"
#include "config/loader.hpp"
#include "control/changes.hpp"
#include "control/control.hpp"
#include "messages/events/cluster.hpp"
#include "messages/events/daemon.hpp"
#include "messages/worker_threads.hpp"
#include "transport/certificate_check.hpp"
#include "transport/member_network.hpp"
#include "transport/simulated_port.hpp"
#include "transport/umad_port.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

/// How the supervisor wakes the main thread when it has ended.
constexpr int stopped_signal = SIGUSR2;
/// The events that may wait for a log on a slow disk.
constexpr std::size_t log_capacity = 65'536;

/// Each sweep frees snapshots of many megabytes, on whichever thread an actor happens to run. By
/// default every thread would grow a heap of its own, and fault the same pages in again and again.
void reuse_freed_memory() {
  mallopt(M_ARENA_MAX, 1);
  // What an engine frees on a large fabric must go back at once, or the tables are held twice.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

/// Blocks the signals that the main thread waits for. Threads started later inherit that.
sigset_t take_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGUSR1, stopped_signal})
    sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A write that fails must not end the daemon.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return signals;
}

/// The next signal, or -1 after the period.
int wait_for(const sigset_t& signals, std::optional<std::chrono::microseconds> period,
             siginfo_t& sender) {
  if (!period) return sigwaitinfo(&signals, &sender);
  const timespec timeout{*period / 1s, (*period % 1s) / 1ns};
  return sigtimedwait(&signals, &sender, &timeout);
}

/// Asks an actor from the main thread. There is no answer if it did not come in time.
template <class Reply, class Actor, class Request>
std::optional<Reply> call(caf::scoped_actor& self, const Actor& actor, Request request) {
  std::optional<Reply> answer;
  self->request(actor, 5s, std::move(request))
      .receive([&](Reply& reply) { answer = std::move(reply); }, [](const caf::error&) {});
  return answer;
}

/// Null if this SM is to run alone. It still takes part in the election then.
std::unique_ptr<MemberNetwork> join_cluster(const Options& options, Diagnostics& diagnostics) {
  if (!options.cluster.listen) return nullptr;
  if (!options.simulate.empty()) {
    diagnostics.warning({}, "a simulation joins no cluster");
    return nullptr;
  }
  try {
    return open_member_network(options.cluster);
  } catch (const std::runtime_error& error) {
    diagnostics.error({}, fmt::format("{}; this SM replicates nothing", error.what()),
                      "mend that and restart weftd, or hosts register again after each takeover");
    return nullptr;
  }
}

void tell_certificates(const ClusterSettings& cluster, const Publisher& events) {
  for (const auto& [key, path] : {std::pair{"cluster_ca_file", cluster.ca_file},
                                  std::pair{"cluster_cert_file", cluster.cert_file}}) {
    if (const auto expiry = certificate_expiry(path))
      events.publish(CertificateRead{key, std::uint64_t(expiry->time_since_epoch().count())});
  }
}

}  // namespace

int run_daemon(const CommandLine& line) {
  reuse_freed_memory();
  Diagnostics diagnostics;
  const auto configuration = load_configuration(line, diagnostics);
  std::optional<Blueprint> simulated;
  if (configuration && !configuration->options.simulate.empty())
    simulated = load_fabric(configuration->options.simulate, diagnostics);
  if (diagnostics.has_errors()) {
    std::cerr << diagnostics.to_string();
    return 1;
  }
  const Options& options = configuration->options;
  Service service(options.process);
  const sigset_t signals = take_signals();
  auto port =
      simulated ? LiveSimulator(sim::Fabric(*simulated)).open_port() : open_umad_port(options.guid);
  simulated.reset();
  control::Control control(options, line, WEFT_VERSION);
  auto members = join_cluster(options, diagnostics);

  caf::actor_system_config actor_options;
  configure_threads(actor_options);
  caf::actor_system system(actor_options);
  caf::scoped_actor self(system);
  const LogActor log = spawn_log(system, options.log, options.process.daemon);
  const HubActor hub = spawn_event_hub(system);
  self->send(hub, Subscribe{log, Severity::debug, log_capacity, usual_patience});
  const Subscriber tap = spawn_event_sink(system, control.event_sink());
  self->send(hub, Subscribe{tap, Severity::debug, log_capacity, usual_patience});
  const Publisher events(hub, "weftd");
  events.publish(DaemonStarted{WEFT_VERSION, port->guid()});
  for (const Diagnostic& diagnostic : diagnostics.all()) events.publish(FileDiagnostic{diagnostic});
  if (options.cluster.listen) tell_certificates(options.cluster, events);

  const auto storage = std::make_shared<Storage>(
      Storage::Terms{options.files.cache_dir, port->guid()}, system_disk(), hub);
  std::atomic<int> exit_status = -1;
  std::atomic<bool> any_stuck = false;
  const SupervisorActor supervisor = spawn_supervisor(
      system, {.hub = hub,
               .port = std::move(port),
               .members = std::move(members),
               .configuration = configuration,
               .storage = storage,
               .reload = std::bind_front(reload_configuration, line),
               .reconfigured = [log](const auto& next) { caf::anon_send(log, Reconfigure{next}); },
               .stuck = [&any_stuck] { any_stuck = true; },
               .stopped =
                   [&exit_status, main = pthread_self()](int status) {
                     exit_status = status;
                     pthread_kill(main, stopped_signal);
                   }});
  const auto link = link_to_daemon(system, supervisor, hub);
  const auto recording = control.record(link, std::bind_front(&Storage::locate, storage));
  // Whoever gets an answer on the socket can count on the page too.
  const auto page = control.serve_page(link);
  const auto serving = control.serve(link);
  service.ready();

  while (exit_status < 0) {
    siginfo_t sender{};
    const int signal = wait_for(signals, service.watchdog_period(), sender);
    if (signal == SIGTERM || signal == SIGINT) {
      service.stopping();
      self->send(supervisor, Stop{signal == SIGTERM ? "SIGTERM" : "SIGINT", 0, true});
    } else if (signal == SIGHUP) {
      service.reloading();
      events.publish(CommandGiven{"reload", {}, sender.si_uid, control::user_name(sender.si_uid)});
      call<ReloadResult>(self, supervisor, Reload{});
      service.ready();
    } else if (signal == SIGUSR1) {
      self->send(log, ReopenLog{});
    } else if (signal < 0) {
      const auto actors = call<Children>(self, supervisor, Inspect{});
      const bool hub_answers =
          call<Pong>(self, caf::actor_cast<caf::actor>(hub), Ping{}).has_value();
      if (actors && actors->is_healthy && hub_answers) service.alive();
    }
  }
  storage->close();
  const bool is_flushed = call<Done>(self, hub, Flush{}).has_value();
  const bool is_history_closed = control.close_history();
  // CAF would wait for ever for an actor that is stuck. The kernel releases the port.
  // A thread of the history that wakes must not find its statements destroyed.
  if (!is_flushed || any_stuck || !is_history_closed) std::quick_exit(exit_status);
  self->send_exit(hub, caf::exit_reason::user_shutdown);
  self->send_exit(tap, caf::exit_reason::user_shutdown);
  self->send_exit(log, caf::exit_reason::user_shutdown);
  return exit_status;
}

}  // namespace weft
