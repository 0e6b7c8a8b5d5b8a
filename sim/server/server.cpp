#include "sim/server/server.hpp"

#include <sys/stat.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <filesystem>
#include <unordered_set>

#include "sim/link/client.hpp"
#include "sim/server/session.hpp"

namespace weft::sim {
namespace {

namespace asio = boost::asio;
using Unix = asio::local::stream_protocol;
using Error = boost::system::error_code;

constexpr std::size_t read_size = 64 << 10;
/// Each command that waits for the worker holds a copy of the fabric.
constexpr unsigned most_slow_commands = 4;

class Connection;

/// The event loop, with the simulator's clock tied to the steady one.
struct Loop {
  explicit Loop(Simulator& simulator) : sessions{simulator} {}

  /// Runs what is due, then `action`, and makes sure to wake for what is due next.
  void turn(const std::function<void()>& action) {
    Timeline& timeline = sessions.simulator.timeline();
    timeline.advance_to(std::chrono::steady_clock::now());
    action();
    const auto due = timeline.next();
    if (!due || *due >= alarm_time) return;
    alarm.expires_at(alarm_time = *due);
    alarm.async_wait([this](Error cancelled) {
      if (!cancelled) turn([this] { alarm_time = Instant::max(); });
    });
  }

  Sessions sessions;
  asio::io_context context;
  asio::steady_timer alarm{context};
  Instant alarm_time = Instant::max();
  std::unordered_set<std::shared_ptr<Connection>> connections;
  unsigned slow_commands = 0;
  asio::thread_pool worker{1};
};

/// Frames one client's messages. Nothing here waits for the client.
class Connection final : public Session::Line, public std::enable_shared_from_this<Connection> {
 public:
  Connection(Loop& loop, Unix::socket socket) : loop_(loop), socket_(std::move(socket)) {
    session_.emplace(loop.sessions, *this);
  }

  void read() {
    input_.resize(std::max(input_.size(), filled_ + read_size));
    socket_.async_read_some(asio::buffer(input_.data() + filled_, read_size),
                            [this, self = shared_from_this()](Error error, std::size_t size) {
                              filled_ += size;
                              loop_.turn([&] { error || !handle_input() ? close() : read(); });
                            });
  }

  void close() {
    session_.reset();
    socket_.close();
    loop_.connections.erase(shared_from_this());
  }

  void write(const link::Header& header, std::string_view payload) override {
    link::append_message(queued_, header, payload);
    // What this turn of the loop adds goes out in the same write.
    if (!std::exchange(flushing_, true))
      asio::post(loop_.context, [self = shared_from_this()] { self->flush(); });
  }

  std::size_t backlog() const override { return queued_.size() + sending_.size() - sent_; }

  void answer_later(std::function<CommandResult()> work) override {
    if (loop_.slow_commands == most_slow_commands)
      throw std::invalid_argument("the simulator is busy with other slow commands; try again");
    ++loop_.slow_commands;
    asio::post(loop_.worker, [&loop = loop_, self = weak_from_this(), work = std::move(work)] {
      asio::post(loop.context, [&loop, self, result = work()] {
        --loop.slow_commands;
        if (result.effect) result.effect(loop.sessions.simulator);
        if (const auto connection = self.lock())
          connection->write({.error = result.error, .number = result.status}, result.text);
      });
    });
  }

 private:
  /// False if the client speaks another protocol, or asks on without reading the answers.
  bool handle_input() {
    std::string_view rest(input_.data(), filled_);
    while (session_ && rest.size() >= sizeof(link::Header)) {
      std::string_view payload = rest;
      const auto header = link::take<link::Header>(payload);
      if (header.version != link::protocol_version || header.length > link::largest_payload ||
          backlog() > Session::largest_backlog)
        return false;
      if (rest.size() < link::message_size(header)) break;
      session_->handle(header, payload.substr(0, header.length));
      rest.remove_prefix(link::message_size(header));
    }
    if (rest.size() < filled_) std::ranges::copy(rest, input_.begin());
    filled_ = rest.size();
    return session_.has_value();
  }

  void flush() {
    if (sent_ == sending_.size()) {
      sending_.clear();
      sent_ = 0;
      std::swap(sending_, queued_);
    }
    flushing_ = !sending_.empty();
    if (!flushing_) return;
    socket_.async_write_some(asio::buffer(sending_) + sent_,
                             [this, self = shared_from_this()](Error error, std::size_t size) {
                               sent_ += size;
                               // The read fails too, after the client's last messages.
                               if (!error) flush();
                             });
  }

  Loop& loop_;
  Unix::socket socket_;
  std::optional<Session> session_;
  std::string input_;
  std::size_t filled_ = 0;
  std::string queued_;
  std::string sending_;
  std::size_t sent_ = 0;
  bool flushing_ = false;
};

/// Takes away the socket of a server that was killed, and nothing else.
void remove_stale_socket(const std::string& path) {
  std::error_code unreadable;
  const auto status = std::filesystem::symlink_status(path, unreadable);
  if (!std::filesystem::exists(status)) return;
  if (!std::filesystem::is_socket(status))
    throw std::runtime_error("it exists, and is not a socket");
  try {
    const link::Client probe(path);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::connection_refused) throw;
    std::filesystem::remove(path);
    return;
  }
  throw std::runtime_error("another program is serving there");
}

class Listener {
 public:
  Listener(Loop& loop, const std::string& path) : loop_(loop), path_(path) {
    try {
      remove_stale_socket(path);
      const link::SocketName name(path);
      acceptor_.open();
      // Linux gives the file the mode that the socket has when it is bound.
      ::fchmod(acceptor_.native_handle(), S_IRUSR | S_IWUSR);
      acceptor_.bind(name.get());
      acceptor_.listen();
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("cannot listen on {}: {}", path, error.what()));
    }
    accept();
  }
  ~Listener() { ::unlink(path_.c_str()); }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

 private:
  void accept() {
    acceptor_.async_accept([this](Error error, Unix::socket socket) {
      if (error) {
        // Out of descriptors: the client waits until another has left.
        pause_.expires_after(std::chrono::milliseconds(50));
        return pause_.async_wait([this](Error) { accept(); });
      }
      const auto connection = std::make_shared<Connection>(loop_, std::move(socket));
      loop_.connections.insert(connection);
      connection->read();
      accept();
    });
  }

  Loop& loop_;
  std::string path_;
  Unix::acceptor acceptor_{loop_.context};
  asio::steady_timer pause_{loop_.context};
};

}  // namespace

void serve(Simulator& simulator, const std::string& socket_path,
           const std::function<void()>& ready) {
  Loop loop(simulator);
  asio::signal_set signals(loop.context, SIGINT, SIGTERM);
  signals.async_wait([&](Error, int) { loop.context.stop(); });
  const Listener listener(loop, socket_path);
  ready();
  loop.context.run();
  while (!loop.connections.empty()) std::shared_ptr(*loop.connections.begin())->close();
}

}  // namespace weft::sim
