#include "control/http/server.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <cstring>
#include <set>
#include <thread>

#include "core/base/text.hpp"

namespace weft::http {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Error = boost::system::error_code;
using Tcp = asio::ip::tcp;
using TlsContext = std::shared_ptr<asio::ssl::context>;
/// One type for all completions, so that Asio's templates are compiled once.
using Completion = std::function<void(Error, std::size_t)>;

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

Tcp::endpoint endpoint_of(const Descriptor& listener) {
  Tcp::endpoint endpoint;
  socklen_t size = endpoint.capacity();
  checked(getsockname(listener.get(), endpoint.data(), &size), "getsockname");
  return endpoint;
}

/// On a busy machine the subnet manager's actors come first.
void lower_priority() { setpriority(PRIO_PROCESS, gettid(), 10); }

TlsContext load_tls(const TlsFiles& files) {
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX* const native = context->native_handle();
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  // A resumed session would outlive the certificate that it began with.
  SSL_CTX_set_options(native, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(native, 0);
  SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
  // A daemon has nobody to ask for a passphrase.
  SSL_CTX_set_default_passwd_cb(native, [](char*, int, int, void*) { return 0; });

  const auto require = [](int result, const std::string& path, std::string_view what) {
    if (result == 1) return;
    const unsigned long error = ERR_peek_error();
    const char* const reason =
        ERR_SYSTEM_ERROR(error) ? strerror(ERR_GET_REASON(error)) : ERR_reason_error_string(error);
    throw std::runtime_error(fmt::format("{}: cannot be used as {}: {}", printable(path), what,
                                         reason != nullptr ? reason : "unknown error"));
  };
  ERR_clear_error();
  require(SSL_CTX_use_certificate_chain_file(native, files.certificate.c_str()), files.certificate,
          "a PEM certificate");
  const std::string_view key = "the certificate's PEM key with no passphrase";
  require(SSL_CTX_use_PrivateKey_file(native, files.key.c_str(), SSL_FILETYPE_PEM), files.key, key);
  require(SSL_CTX_check_private_key(native), files.key, key);
  if (!files.client_authority.empty()) {
    require(SSL_CTX_load_verify_file(native, files.client_authority.c_str()),
            files.client_authority, "the PEM certificate of the clients' authority");
    SSL_CTX_set_verify(native, SSL_VERIFY_PEER, nullptr);
  }
  return context;
}

/// The handshake has failed unless the certificate is good.
std::optional<std::string> certified_name(const SSL* connection) {
  const X509* const certificate = SSL_get0_peer_certificate(connection);
  if (certificate == nullptr) return std::nullopt;
  const X509_NAME* const subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0) return "";
  const ASN1_STRING* const name = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index));
  return std::string(reinterpret_cast<const char*>(ASN1_STRING_get0_data(name)),
                     ASN1_STRING_length(name));
}

struct Connection {
  Connection(Tcp::socket accepted, std::size_t body_limit)
      : socket(std::move(accepted)), deadline(socket.get_executor()), reader(body_limit) {}

  void read(const Completion& done) {
    tls ? tls->async_read_some(asio::buffer(input), done)
        : socket.async_read_some(asio::buffer(input), done);
  }

  void write(std::string bytes, const Completion& done) {
    output = std::move(bytes);
    tls ? asio::async_write(*tls, asio::buffer(output), done)
        : asio::async_write(socket, asio::buffer(output), done);
  }

  Tcp::socket socket;
  asio::steady_timer deadline;
  RequestReader reader;
  std::optional<asio::ssl::stream<Tcp::socket&>> tls;
  std::string peer;
  std::array<char, 16 << 10> input{};
  std::string output;
  /// Unset from the end of a request until its response has been sent.
  std::optional<Clock::time_point> idle_since = Clock::now();
};

using Client = std::shared_ptr<Connection>;

/// All members that are not constant belong to the one thread that runs `io_`.
class AsioServer final : public Server {
 public:
  AsioServer(Descriptor listener, Terms terms, Handler handler)
      : terms_(std::move(terms)), handler_(std::move(handler)) {
    if (terms_.tls) tls_ = load_tls(*terms_.tls);
    const Tcp protocol = endpoint_of(listener).protocol();
    acceptor_.assign(protocol, listener.release());
    accept();
    thread_ = std::thread([this] {
      lower_priority();
      io_.run();
    });
  }

  ~AsioServer() override {
    io_.stop();
    thread_.join();
    pool_.stop();
    pool_.join();
  }

  void renew_certificate() override {
    if (terms_.tls) asio::post(io_, [this, next = load_tls(*terms_.tls)] { tls_ = next; });
  }

 private:
  void accept() {
    acceptor_.async_accept([this](Error error, Tcp::socket socket) {
      if (!error) {
        admit(std::make_shared<Connection>(std::move(socket), terms_.body_limit));
        return accept();
      }
      // Out of descriptors, most likely, and asking again at once would spin.
      pause_.expires_after(100ms);
      pause_.async_wait([this](Error) { accept(); });
    });
  }

  void admit(const Client& client) {
    Error error;
    client->peer = client->socket.remote_endpoint(error).address().to_string();
    if (error || (clients_.size() >= terms_.most_connections && !make_room())) return;
    std::ignore = client->socket.set_option(Tcp::no_delay(true), error);
    clients_.insert(client);
    set_deadline(client);
    if (!tls_) return read(client);
    client->tls.emplace(client->socket, *tls_);
    client->tls->async_handshake(asio::ssl::stream_base::server, [this, client](Error refused) {
      refused ? close(client) : read(client);
    });
  }

  bool make_room() {
    std::map<std::string_view, int> held;
    for (const Client& client : clients_) ++held[client->peer];
    const Client victim = *std::ranges::min_element(clients_, {}, [&](const Client& client) {
      return std::tuple(!client->idle_since, -held[client->peer], client->idle_since);
    });
    if (victim->idle_since) close(victim);
    return victim->idle_since.has_value();
  }

  void close(const Client& client) {
    Error ignored;
    std::ignore = client->socket.close(ignored);
    client->deadline.cancel();
    clients_.erase(client);
  }

  void set_deadline(const Client& client) {
    client->deadline.expires_after(terms_.patience);
    client->deadline.async_wait([this, client](Error cancelled) {
      if (!cancelled && client->deadline.expiry() <= Clock::now()) close(client);
    });
  }

  void read(const Client& client) {
    try {
      if (auto request = client->reader.next()) return handle(client, std::move(*request));
    } catch (const Failure& failure) {
      return respond(client, to_bytes(terms_.explain(failure), false), false);
    }
    const bool continues = client->reader.take_expectation();
    const Completion go_on = [this, client, continues](Error error, std::size_t size) {
      if (error) return close(client);
      if (!continues) client->reader.add({client->input.data(), size});
      read(client);
    };
    continues ? client->write("HTTP/1.1 100 Continue\r\n\r\n", go_on) : client->read(go_on);
  }

  bool is_within_rate(const std::string& peer) {
    if (Clock::now() - second_ >= 1s) {
      second_ = Clock::now();
      requests_.clear();
    }
    return ++requests_[peer] <= terms_.requests_per_second;
  }

  void handle(const Client& client, Request request) {
    if (!is_within_rate(client->peer)) {
      Response refusal = terms_.explain(
          {429, fmt::format("a client may make {} requests a second", terms_.requests_per_second)});
      refusal.headers.emplace_back("Retry-After", "1");
      return respond(client, bytes_for(request, refusal), request.keeps_alive);
    }
    client->idle_since.reset();
    client->deadline.expires_at(Clock::time_point::max());
    request.peer = client->peer;
    if (client->tls) request.certified_name = certified_name(client->tls->native_handle());
    asio::post(pool_, [this, client, request = std::move(request)] {
      lower_priority();
      asio::post(io_, [this, client, bytes = bytes_for(request, answer(request)),
                       keeps_alive = request.keeps_alive]() mutable {
        respond(client, std::move(bytes), keeps_alive);
      });
    });
  }

  static std::string bytes_for(const Request& request, const Response& response) {
    return to_bytes(response, request.keeps_alive, request.method != "HEAD");
  }

  Response answer(const Request& request) const {
    try {
      return handler_(request);
    } catch (const Failure& failure) {
      return terms_.explain(failure);
    } catch (const std::exception& error) {
      return terms_.explain({500, printable(error.what())});
    }
  }

  void respond(const Client& client, std::string bytes, bool keeps_alive) {
    set_deadline(client);
    client->write(std::move(bytes), [this, client, keeps_alive](Error error, std::size_t) {
      if (error) return close(client);
      std::string().swap(client->output);
      client->idle_since = Clock::now();
      set_deadline(client);
      if (keeps_alive) return read(client);
      std::ignore = client->socket.shutdown(Tcp::socket::shutdown_send, error);
      linger(client);
    });
  }

  /// Closing with bytes unread would reset the connection, and lose the response.
  void linger(const Client& client) {
    client->read(
        [this, client](Error error, std::size_t) { error ? close(client) : linger(client); });
  }

  const Terms terms_;
  const Handler handler_;
  asio::io_context io_;
  Tcp::acceptor acceptor_{io_};
  asio::steady_timer pause_{io_};
  TlsContext tls_;
  std::set<Client> clients_;
  Clock::time_point second_;
  /// In the second that began then, by address.
  std::map<std::string, std::size_t> requests_;
  asio::thread_pool pool_{terms_.threads};
  std::thread thread_;
};

}  // namespace

Descriptor listen_on_tcp(const std::string& address, Address kind) {
  const std::size_t colon = address.rfind(':');
  std::string host = colon == std::string::npos ? "127.0.0.1" : address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto port = parse_number(address.substr(colon + 1));
  const addrinfo hints{.ai_flags = kind == Address::numeric ? AI_NUMERICHOST : 0,
                       .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (!port || *port == 0 || *port > 0xffff ||
      getaddrinfo(host == "localhost" ? "127.0.0.1" : host.c_str(), std::to_string(*port).c_str(),
                  &hints, &found) != 0)
    throw std::runtime_error("give PORT or ADDRESS:PORT, such as 9683 or 0.0.0.0:9683");
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  Tcp::endpoint endpoint;
  std::memcpy(endpoint.data(), found->ai_addr, found->ai_addrlen);
  if (kind == Address::loopback && !endpoint.address().is_loopback())
    throw std::runtime_error("plain HTTP is only for loopback; name a certificate and its key");
  Descriptor listener(checked(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  const int yes = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (kind == Address::of_any_kind)
    setsockopt(listener.get(), IPPROTO_IP, IP_FREEBIND, &yes, sizeof yes);
  checked(bind(listener.get(), found->ai_addr, found->ai_addrlen), "bind");
  checked(listen(listener.get(), SOMAXCONN), "listen");
  return listener;
}

bool is_loopback(const Descriptor& listener) {
  return endpoint_of(listener).address().is_loopback();
}

std::unique_ptr<Server> serve(Descriptor listener, Server::Terms terms, Server::Handler handler) {
  return std::make_unique<AsioServer>(std::move(listener), std::move(terms), std::move(handler));
}

}  // namespace weft::http
