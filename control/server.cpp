#include "control/server.hpp"

#include <sys/resource.h>

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/packaged_task.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <future>
#include <thread>

#include "control/answers/request.hpp"
#include "control/auto_drain.hpp"
#include "control/http/server.hpp"
#include "control/metrics.hpp"
#include "control/tap.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/health.hpp"

namespace weft::control {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using Protocol = asio::generic::stream_protocol;
using Acceptor = asio::basic_socket_acceptor<Protocol>;
using Failure = boost::system::error_code;

/// Events gather for this long, so that a burst wakes each subscriber once.
constexpr auto gathering_time = 20ms;
constexpr std::size_t write_size = 64 << 10;
constexpr auto scraper_patience = 5s;
/// What subscribers get to read the last events of a daemon that stops.
constexpr auto farewell_time = 200ms;

/// On a busy machine the actors come first.
void yield_to_actors() { setpriority(PRIO_PROCESS, gettid(), 10); }

/// Counts the requests of each second.
class RequestRate {
 public:
  bool admits_another() {
    const auto time = std::chrono::steady_clock::now();
    if (time - second_ >= 1s) {
      second_ = time;
      count_ = 0;
    }
    return ++count_ <= Server::most_guest_requests;
  }

 private:
  std::chrono::steady_clock::time_point second_;
  std::size_t count_ = 0;
};

struct Connection {
  explicit Connection(Protocol::socket accepted)
      : socket(std::move(accepted)), deadline(socket.get_executor()) {}

  Protocol::socket socket;
  asio::steady_timer deadline;
  Caller caller;
  std::string input;
  /// Empty unless a write is under way.
  std::string output;
  std::optional<Tap::Id> tap;
  bool follows = false;
};

using Client = std::shared_ptr<Connection>;

/// Keeps the calls of other members from a server that is stopping.
struct CallGate {
  void close() {
    const std::scoped_lock lock(mutex);
    is_open = false;
  }

  std::mutex mutex;
  bool is_open = true;
};

/// All members but `dispatcher_` and `inbox_` belong to the one thread that runs `io_`.
class SocketServer final : public Server {
 public:
  SocketServer(Dispatcher dispatcher, std::shared_ptr<TapInbox> inbox, Descriptor control,
               Descriptor metrics, ApiListener api)
      : dispatcher_(std::move(dispatcher)), inbox_(std::move(inbox)) {
    if (control.is_open()) {
      control_.assign(Protocol(AF_UNIX, 0), control.release());
      accept();
    }
    if (metrics.is_open()) serve_metrics(std::move(metrics));
    take_calls();
    if (api.socket.is_open()) serve_api(std::move(api));
    inbox_->set_wake([this] { asio::post(io_, [this] { gather(); }); });
    thread_ = std::thread([this] {
      yield_to_actors();
      io_.run();
    });
  }

  ~SocketServer() override {
    metrics_.reset();
    calls_->close();
    inbox_->set_wake({});
    asio::post(io_, [this] { say_farewell(); });
    thread_.join();
    trace_messages(nullptr);
    for (asio::thread_pool& pool : pools_) pool.stop();
    for (asio::thread_pool& pool : pools_) pool.join();
    api_server_.reset();
  }

 private:
  void serve_metrics(Descriptor listener) {
    const http::Server::Terms terms{.most_connections = most_scrapers,
                                    .requests_per_second = most_guest_requests,
                                    .patience = scraper_patience};
    metrics_ = http::serve(std::move(listener), terms, [this](const http::Request& request) {
      std::packaged_task figures([this] { return TapFigures{tap_.subscribers(), tap_.lost()}; });
      return metrics_response(dispatcher_, request, asio::post(io_, std::move(figures)).get());
    });
  }

  void serve_api(ApiListener listener) {
    warn_if_it_throws("cannot serve the API", [&] {
      api_server_ = http::serve(std::move(listener.socket), Api::terms(listener.tls),
                                std::bind_front(&Api::answer, &api_));
    });
  }

  /// A master answers its standbys' clients even if it has none of its own.
  void take_calls() {
    dispatcher_.daemon().take_calls([this, gate = calls_](std::string text, const auto& reply) {
      const std::scoped_lock lock(gate->mutex);
      if (!gate->is_open) return;
      asio::post(pools_[raw(Queue::partition)], [this, text = std::move(text), reply] {
        yield_to_actors();
        reply(api_.answer_member(text));
      });
    });
  }

  void renew_certificate() {
    asio::post(pools_[raw(Queue::change)], [this] {
      warn_if_it_throws("the API keeps its last certificate",
                        [this] { api_server_->renew_certificate(); });
    });
  }

  void warn_if_it_throws(std::string_view consequence, const std::function<void()>& action) const {
    try {
      action();
    } catch (const std::runtime_error& error) {
      dispatcher_.daemon().publish(Event(
          FileDiagnostic{{Severity::error, {}, fmt::format("{}: {}", consequence, error.what())}}));
    }
  }

  void accept() {
    control_.async_accept([this](Failure failure, Protocol::socket socket) {
      if (!control_.is_open()) return;
      if (!failure) {
        admit(std::make_shared<Connection>(std::move(socket)));
        return accept();
      }
      // Out of descriptors, most likely, and asking again at once would spin.
      const auto pause = std::make_shared<asio::steady_timer>(io_, 100ms);
      pause->async_wait([this, pause](Failure) { accept(); });
    });
  }

  void admit(const Client& client) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(client->socket.native_handle(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
      return;
    client->caller = {peer.uid, peer.uid == 0 || peer.uid == geteuid()};
    const std::size_t limit = client->caller.is_owner ? most_connections : most_guests;
    if (clients_.size() >= limit) {
      const std::string text = fmt::format("the daemon has {} connections already", limit);
      return write(client, refusal_line("busy", text) + '\n', &SocketServer::close);
    }
    clients_.insert(client);
    read_request(client);
  }

  void close(const Client& client) {
    client->socket.close();
    client->deadline.cancel();
    clients_.erase(client);
    if (const auto id = std::exchange(client->tap, std::nullopt)) {
      tap_.unsubscribe(*id);
      follow_demand();
    }
    if (stopping_ && clients_.empty()) io_.stop();
  }

  void set_deadline(const Client& client) {
    client->deadline.expires_after(patience);
    client->deadline.async_wait([this, client](Failure cancelled) {
      if (!cancelled) close(client);
    });
  }

  void write(const Client& client, std::string text, void (SocketServer::*next)(const Client&)) {
    client->output = std::move(text);
    if (!client->follows) set_deadline(client);
    asio::async_write(client->socket, asio::buffer(client->output),
                      [this, client, next](Failure failure, std::size_t) {
                        std::string().swap(client->output);
                        failure ? close(client) : (this->*next)(client);
                      });
  }

  /// Runs `work` in a queue, and then `next` with its result on this thread.
  template <class Work, class Next>
  void delegate(Queue queue, const Work& work, const Next& next) {
    ++jobs_[raw(queue)];
    asio::post(pools_[raw(queue)], [this, queue, work, next] {
      yield_to_actors();
      asio::post(io_, [this, queue, next, result = work()]() mutable {
        --jobs_[raw(queue)];
        next(std::move(result));
      });
    });
  }

  void read_request(const Client& client) {
    set_deadline(client);
    asio::async_read_until(
        client->socket, asio::dynamic_buffer(client->input, Request::size_limit), '\n',
        [this, client](Failure failure, std::size_t size) {
          if (failure == asio::error::not_found) {
            const auto text = fmt::format("a request has at most {} bytes", Request::size_limit);
            return write(client, refusal_line("too_large", text) + '\n', &SocketServer::close);
          }
          // The last request may lack its line end.
          if (failure == asio::error::eof) size = client->input.size();
          size == 0 ? close(client) : begin(client, size);
        });
  }

  void begin(const Client& client, std::size_t size) {
    const Dispatcher::Job job = dispatcher_.accept({client->input.data(), size}, client->caller);
    client->input.erase(0, size);
    client->deadline.cancel();
    // Jobs come in bursts, which must leave the operator a place for a drain.
    if (!client->caller.is_owner && job.queue == Queue::change &&
        jobs_[raw(job.queue)] + 1 >= most_slow_jobs)
      return answer(client, {refusal_line("busy", "other changes are waiting already")});
    if (!client->caller.is_owner && !guest_rate_.admits_another()) {
      const auto text = fmt::format("the group may make {} requests a second", most_guest_requests);
      return answer(client, {refusal_line("busy", text)});
    }
    const bool is_slow = job.queue != Queue::look && job.queue != Queue::partition;
    if (is_slow && !job.merges && jobs_[raw(job.queue)] >= most_slow_jobs) {
      const auto text = fmt::format("{} such requests are waiting already", most_slow_jobs);
      return answer(client, {refusal_line("busy", text)});
    }
    delegate(job.queue, job.run, [this, client](Reply reply) { answer(client, std::move(reply)); });
  }

  void answer(const Client& client, Reply reply) {
    if (!reply.tap) return write(client, std::move(reply.line) + '\n', &SocketServer::read_request);
    deliver();
    const bool follows = reply.tap->follow;
    client->tap = tap_.subscribe(std::move(*reply.tap));
    if (!client->tap) {
      const auto text = fmt::format("{} others tap MADs or messages already", Tap::most_tracers);
      return answer(client, {refusal_line("busy", text)});
    }
    client->follows = follows;
    follow_demand();
    // A subscriber may have closed its sending half, so only a hang-up says that it has gone.
    client->socket.async_wait(Protocol::socket::wait_error,
                              [this, client](Failure) { close(client); });
    write(client, std::move(reply.line) + '\n', &SocketServer::feed);
  }

  void feed(const Client& client) {
    if (!client->tap || !client->output.empty()) return;
    std::string lines = tap_.take(*client->tap, write_size);
    if (!lines.empty()) return write(client, std::move(lines), &SocketServer::feed);
    if (!client->follows || stopping_) close(client);
  }

  void gather() {
    gathering_.expires_after(gathering_time);
    gathering_.async_wait([this](Failure cancelled) {
      if (!cancelled) deliver();
    });
  }

  void deliver() {
    TapInbox::Batch batch = inbox_->take();
    const auto ends_stage = [](const Event& event) { return event.kind.topic == Topic::sweep; };
    if (taps_mads_ && std::ranges::any_of(batch.events, ends_stage)) look_up_subnet();
    if (std::ranges::any_of(batch.events, &Event::as<PollEnded>)) follow_poll();
    const auto is_reload = [](const Event& event) { return event.as<Reloaded>() != nullptr; };
    if (api_server_ && std::ranges::any_of(batch.events, is_reload)) renew_certificate();
    tap_.publish(std::move(batch));
    for (const Client& client : std::vector(clients_.begin(), clients_.end())) feed(client);
  }

  void follow_poll() {
    if (stopping_ || std::exchange(is_draining_, true)) return;
    const auto act = [this] {
      auto_drain_.act();
      return false;
    };
    delegate(Queue::change, act, [this](bool goes_on) { is_draining_ = goes_on; });
  }

  /// MADs and messages are traced only while someone wants them.
  void follow_demand() {
    trace_messages(tap_.wants(Topic::messages) ? inbox_ : nullptr);
    if (std::exchange(taps_mads_, tap_.wants(Topic::mads)) == taps_mads_) return;
    if (!taps_mads_) {
      tap_.set_subnet(nullptr);
      return dispatcher_.daemon().tap_mads({});
    }
    look_up_subnet();
    dispatcher_.daemon().tap_mads(
        [inbox = inbox_](Event event) { inbox->add_trace(std::move(event)); });
  }

  void look_up_subnet() {
    if (std::exchange(looking_up_, true)) return;
    const auto ask = [this]() -> std::shared_ptr<const Subnet> {
      try {
        return dispatcher_.fabric(dispatcher_.daemon().sweep_state()).subnet;
      } catch (const NoAnswer&) {
        return nullptr;
      }
    };
    delegate(Queue::look, ask, [this](std::shared_ptr<const Subnet> subnet) {
      looking_up_ = false;
      if (taps_mads_) tap_.set_subnet(std::move(subnet));
    });
  }

  void say_farewell() {
    stopping_ = true;
    control_.close();
    deliver();
    gathering_.expires_after(clients_.empty() ? 0ms : farewell_time);
    gathering_.async_wait([this](Failure) { io_.stop(); });
  }

  const Dispatcher dispatcher_;
  const std::shared_ptr<TapInbox> inbox_;
  asio::io_context io_;
  asio::executor_work_guard<asio::io_context::executor_type> running_{io_.get_executor()};
  Acceptor control_{io_};
  std::unique_ptr<http::Server> metrics_;
  Api api_{dispatcher_};
  std::unique_ptr<http::Server> api_server_;
  const std::shared_ptr<CallGate> calls_ = std::make_shared<CallGate>();
  asio::steady_timer gathering_{io_};
  std::set<Client> clients_;
  RequestRate guest_rate_;
  Tap tap_;
  AutoDrain auto_drain_{dispatcher_};
  bool is_draining_ = false;
  bool taps_mads_ = false;
  bool looking_up_ = false;
  bool stopping_ = false;
  /// By queue.
  std::array<std::size_t, 5> jobs_{};
  std::array<asio::thread_pool, 5> pools_{asio::thread_pool(2), asio::thread_pool(1),
                                          asio::thread_pool(1), asio::thread_pool(1),
                                          asio::thread_pool(8)};
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Server> start_server(Dispatcher dispatcher, std::shared_ptr<TapInbox> inbox,
                                     Descriptor control, Descriptor metrics, ApiListener api) {
  return std::make_unique<SocketServer>(std::move(dispatcher), std::move(inbox), std::move(control),
                                        std::move(metrics), std::move(api));
}

}  // namespace weft::control
