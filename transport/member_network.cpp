#include "transport/member_network.hpp"

#include <fmt/format.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <map>
#include <random>
#include <ranges>
#include <thread>
#include <tuple>

#include "messages/frame_codec.hpp"
#include "transport/basp.hpp"
#include "transport/tls.hpp"

namespace weft {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using asio::ip::tcp;
using Clock = std::chrono::steady_clock;
using Error = boost::system::error_code;

constexpr auto redial_period = 250ms;
/// After a refusal, which costs both ends a handshake and will not mend by itself.
constexpr auto refused_period = 2s;
constexpr auto greeting_time = 3s;
/// These two close the connection to a host that has died without a word.
constexpr auto heartbeat_period = 1s;
constexpr auto longest_silence = 5s;
/// Beyond this many, the oldest caller that has not greeted makes room for a new one.
constexpr std::size_t most_connections = 64;
/// The addresses whose last failure is kept. Failures of further ones go unreported.
constexpr std::size_t most_reported = 256;
constexpr std::size_t largest_payload = largest_frame + 4096;

/// Names one run of one process.
using Instance = std::uint64_t;

/// The first bytes that each end sends. Its layout is the same in every version.
struct Greeting {
  std::array<char, 4> magic{'W', 'E', 'F', 'T'};
  Big<std::uint32_t> version;
  Big<std::uint64_t> instance;
};

/// An entry of `cluster_members`.
struct Callee {
  Endpoint endpoint;
  /// The last connection that was dialed, and who answered.
  LinkId link = 0;
  Instance instance = 0;
  Instant next_call;
};

struct Connection {
  Connection(tcp::socket socket, asio::ssl::context& tls) : stream(std::move(socket), tls) {}

  LinkId id = 0;
  asio::ssl::stream<tcp::socket> stream;
  std::string address;
  /// Null if the other end dialed.
  Callee* callee = nullptr;
  Instant deadline = Clock::now() + greeting_time;
  Instant next_heartbeat;
  /// Set once both ends have agreed to keep this connection.
  Instance member = 0;
  /// Where its frames go. The receiver knows of the link once this is set.
  std::uint64_t partner = 0;
  std::vector<std::uint8_t> input;
  std::string unsent;
  std::string being_sent;
};

using Link = std::shared_ptr<Connection>;

/// One thread runs all of it, apart from the public functions.
class TlsNetwork final : public MemberNetwork {
 public:
  explicit TlsNetwork(const ClusterSettings& settings)
      : identity_(settings), context_(identity_.share_context()) {
    for (const Endpoint& member : settings.members) {
      if (member != *settings.listen) callees_.push_back({member});
    }
    listen(*settings.listen);
  }

  ~TlsNetwork() override { io_.stop(); }

  std::string name() const override { return identity_.name(); }

  void start(Receiver receiver) override {
    receiver_ = std::move(receiver);
    thread_ = std::jthread([this] {
      tick();
      io_.run();
    });
  }

  void send(LinkId link, Frame frame) override {
    asio::post(io_, [this, link, bytes = encode_frame(std::move(frame))] {
      if (const auto found = links_.find(link); found != links_.end())
        write(found->second, basp::message(found->second->partner, bytes));
    });
  }

 private:
  using Step = std::function<void()>;

  void listen(const Endpoint& where) {
    Error error;
    for (const auto& each : resolver_.resolve(where.host, std::to_string(where.port), error)) {
      acceptor_ = tcp::acceptor(io_);
      if (acceptor_.open(each.endpoint().protocol(), error)) continue;
      acceptor_.set_option(tcp::acceptor::reuse_address(true));
      // At boot, the address may come after the daemon.
      const int on = 1;
      ::setsockopt(acceptor_.native_handle(), IPPROTO_IP, IP_FREEBIND, &on, sizeof on);
      if (!acceptor_.bind(each.endpoint(), error) && !acceptor_.listen(most_connections, error))
        return;
    }
    throw TlsError(fmt::format("cannot listen on {}: {}; check cluster_listen", where.to_string(),
                               error.message()));
  }

  void tick() {
    const Instant now = Clock::now();
    for (const auto& [id, link] : std::map(links_)) {
      if (now > link->deadline) {
        close(link, link->member == 0 ? "it does not answer" : "");
      } else if (link->member != 0 && now >= link->next_heartbeat) {
        link->next_heartbeat = now + heartbeat_period;
        write(link, basp::heartbeat());
      }
    }
    for (Callee& callee : callees_) {
      if (now >= callee.next_call && callee.instance != instance_ &&
          !links_.contains(callee.link) && !is_connected(callee.instance))
        dial(callee);
    }
    if (!std::exchange(is_accepting_, true)) accept();
    timer_.expires_after(redial_period);
    timer_.async_wait([this](const Error&) { tick(); });
  }

  Link add(tcp::socket socket, std::string address, Callee* callee) {
    const LinkId id = ++last_link_;
    Link link = links_[id] = std::make_shared<Connection>(std::move(socket), context_);
    link->id = id;
    link->address = std::move(address);
    link->callee = callee;
    return link;
  }

  void accept() {
    acceptor_.async_accept(caller_, [this](const Error& error, tcp::socket socket) {
      // Out of descriptors, it would fail again at once.
      is_accepting_ = !error;
      if (error) return;
      const auto oldest = std::ranges::find_if(links_, [](const auto& each) {
        return each.second->member == 0 && each.second->callee == nullptr;
      });
      if (links_.size() >= most_connections && oldest != links_.end())
        close(Link(oldest->second), "too many callers are waiting to be greeted");
      shake_hands(add(std::move(socket), caller_.address().to_string(), nullptr));
      accept();
    });
  }

  void dial(Callee& callee) {
    const Link link = add(tcp::socket(io_), callee.endpoint.to_string(), &callee);
    callee.link = link->id;
    // Names are looked up one at a time, so another member's may keep this one waiting.
    link->deadline = Instant::max();
    const auto connected = after(link, [this, link] { shake_hands(link); });
    resolver_.async_resolve(
        callee.endpoint.host, std::to_string(callee.endpoint.port),
        [this, link, connected](const Error& error, const tcp::resolver::results_type& found) {
          if (error) return close(link, error.message());
          link->deadline = Clock::now() + greeting_time;
          asio::async_connect(
              link->stream.next_layer(), found,
              [connected](const Error& failure, const tcp::endpoint&) { connected(failure, 0); });
        });
  }

  /// The handler of an operation: it goes on with `step`, or closes the link with the cause.
  std::function<void(const Error&, std::size_t)> after(const Link& link, Step step) {
    return [this, link, step = std::move(step)](const Error& error, std::size_t) {
      if (error) return close(link, link->member == 0 ? cause_of(*link, error) : "");
      if (links_.contains(link->id)) step();
    };
  }

  static std::string cause_of(Connection& link, const Error& error) {
    if (error.category() == asio::error::get_ssl_category())
      return tls_failure(link.stream.native_handle(), static_cast<unsigned>(error.value()));
    const bool was_closed = error == asio::error::eof || error == asio::error::connection_reset ||
                            error == asio::ssl::error::stream_truncated;
    return was_closed ? "it closed the connection" : error.message();
  }

  void read(const Link& link, std::size_t size, Step step) {
    link->input.resize(size);
    asio::async_read(link->stream, asio::buffer(link->input), after(link, std::move(step)));
  }

  void write(const Link& link, std::string_view bytes) {
    link->unsent += bytes;
    if (!link->being_sent.empty() || link->unsent.empty()) return;
    link->being_sent.swap(link->unsent);
    // A failure shows in the next read too. A link that has been let go still sends its last words.
    asio::async_write(link->stream, asio::buffer(link->being_sent),
                      [this, link](const Error& error, std::size_t) {
                        link->being_sent.clear();
                        if (!error) write(link, {});
                      });
  }

  void shake_hands(const Link& link) {
    const bool dialed = link->callee != nullptr;
    if (dialed) link->callee->next_call = Clock::now() + refused_period;
    Error ignored;
    std::ignore = link->stream.next_layer().set_option(tcp::no_delay(true), ignored);
    link->stream.async_handshake(
        dialed ? asio::ssl::stream_base::client : asio::ssl::stream_base::server,
        [next = after(link, [this, link] { greet(link); })](const Error& error) {
          next(error, 0);
        });
  }

  void greet(const Link& link) {
    const Greeting own{.version = cluster_protocol_version, .instance = instance_};
    const std::string bytes(bytes_of(own).begin(), bytes_of(own).end());
    // The end that dialed reads first: to write to one that has refused it would lose the reason.
    if (link->callee == nullptr) write(link, bytes);
    read(link, sizeof own, [this, link, bytes] {
      if (link->callee != nullptr) write(link, bytes);
      judge(link, decode<Greeting>(link->input));
    });
  }

  void judge(const Link& link, const Greeting& other) {
    if (other.magic != Greeting{}.magic || other.instance == 0)
      return let_go(link, "it is not a Weft subnet manager");
    if (other.version != cluster_protocol_version) {
      return let_go(
          link, fmt::format("{} speaks version {} of the cluster protocol, and this member version "
                            "{}; until both run the same release, hosts register again at each "
                            "failover between them",
                            peer_name(link->stream.native_handle()), other.version.value(),
                            cluster_protocol_version));
    }
    const Instance member = other.instance;
    if (link->callee != nullptr) {
      *link->callee = {link->callee->endpoint, link->id, member};
      last_causes_.erase(link->address);
    }
    if (member == instance_) return let_go(link);
    // Two members may dial each other at once. The lower instance says which connection stays.
    if (instance_ > member) {
      return read(link, 1, [this, link, member] {
        link->input[0] != 0 && has_room_for(member) ? keep(link, member) : let_go(link);
      });
    }
    const bool stays = has_room_for(member);
    write(link, std::string(1, stays ? 1 : 0));
    stays ? keep(link, member) : let_go(link);
  }

  bool is_connected(Instance member) const {
    return member != 0 &&
           std::ranges::count(links_ | std::views::values, member, &Connection::member) > 0;
  }

  /// A member that has restarted may have two links for a while.
  bool has_room_for(Instance member) const {
    const std::size_t kept =
        links_.size() - std::ranges::count(links_ | std::views::values, 0U, &Connection::member);
    return kept < 2 * ClusterSettings::most_members && !is_connected(member);
  }

  void keep(const Link& link, Instance member) {
    link->member = member;
    write(link, basp::handshake(link->callee == nullptr, instance_));
    receive(link);
  }

  void receive(const Link& link) {
    link->deadline = Clock::now() + longest_silence;
    read(link, sizeof(basp::Header), [this, link] {
      const auto header = decode<basp::Header>(link->input);
      if (header.payload_size > largest_payload) {
        return close(link, fmt::format("it sent a message of {} bytes, and the limit is {}",
                                       header.payload_size.value(), largest_payload));
      }
      read(link, header.payload_size, [this, link, header] {
        take(*link, header,
             {reinterpret_cast<const char*>(link->input.data()), link->input.size()});
        receive(link);
      });
    });
  }

  void take(Connection& link, const basp::Header& header, std::string_view payload) {
    const auto bytes = basp::frame_in(header, payload);
    if (link.partner == 0) {
      // The end that was dialed learns its partner from the first frame.
      link.partner = bytes ? header.source.value() : basp::offered_partner(header, payload);
      if (link.partner == 0) return;
      receiver_(LinkOpened{link.id, peer_name(link.stream.native_handle())});
    }
    if (!bytes) return;
    if (auto frame = decode_frame(std::string(*bytes)))
      receiver_(FrameReceived{link.id, std::move(*frame)});
  }

  /// Forgets a link, which closes when its last operation ends. A cause is reported if it is new.
  void let_go(const Link& link, const std::string& cause = {}) {
    if (links_.erase(link->id) == 0) return;
    if (link->partner != 0) receiver_(LinkClosed{link->id});
    if (cause.empty()) return;
    if (last_causes_.size() >= most_reported && !last_causes_.contains(link->address)) return;
    if (std::exchange(last_causes_[link->address], cause) != cause)
      receiver_(LinkRefused{link->address, cause});
  }

  void close(const Link& link, const std::string& cause) {
    let_go(link, cause);
    Error ignored;
    std::ignore = link->stream.next_layer().close(ignored);
  }

  Instance instance_ = Instance{std::random_device()()} << 32 | std::random_device()() | 1;
  TlsIdentity identity_;
  asio::ssl::context context_;
  std::vector<Callee> callees_;
  asio::io_context io_{1};
  tcp::resolver resolver_{io_};
  tcp::acceptor acceptor_{io_};
  tcp::endpoint caller_;
  bool is_accepting_ = false;
  asio::steady_timer timer_{io_};
  Receiver receiver_;
  std::map<LinkId, Link> links_;
  LinkId last_link_ = 0;
  std::map<std::string, std::string> last_causes_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<MemberNetwork> open_member_network(const ClusterSettings& settings) {
  return std::make_unique<TlsNetwork>(settings);
}

}  // namespace weft
