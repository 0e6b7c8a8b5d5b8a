#pragma once

#include <chrono>
#include <functional>

#include "control/answers/descriptor.hpp"
#include "control/http/message.hpp"

namespace weft::http {

using control::Descriptor;

// What cannot be done is thrown as `std::runtime_error`, with the cause.

/// What `listen_on_tcp` takes for an address.
enum class Address : std::uint8_t {
  numeric,
  /// Also a host's name, and an address that this host does not have yet, as at boot.
  of_any_kind,
  /// The same, if only this host can connect to it.
  loopback
};

/// Listens on `PORT` of 127.0.0.1, on `ADDRESS:PORT` or on `[ADDRESS]:PORT`.
Descriptor listen_on_tcp(const std::string& address, Address kind = Address::numeric);
/// Whether only this host can connect to a socket.
bool is_loopback(const Descriptor& listener);

/// PEM files.
struct TlsFiles {
  std::string certificate;
  std::string key;
  /// The authority whose certificates clients may show. Empty: they are asked for none.
  std::string client_authority;
};

/// Serves HTTP on threads of its own until it is destroyed, which waits for handlers that run.
class Server {
 public:
  /// Several threads call it at once, and it may block. It may throw a `Failure`; any other
  /// exception becomes status 500.
  using Handler = std::function<Response(const Request&)>;

  struct Terms {
    /// How many requests are handled at once.
    std::size_t threads = 2;
    /// One more displaces the longest idle one of the address that has the most.
    std::size_t most_connections = 64;
    /// From one address. The rest get status 429.
    std::size_t requests_per_second = 100;
    std::size_t body_limit = 0;
    /// The time in which a client must send a request, and read a response.
    std::chrono::seconds patience{10};
    /// Without them, HTTP is plain.
    std::optional<TlsFiles> tls;
    /// Puts a failure into words.
    std::function<Response(const Failure&)> explain = [](const Failure& failure) {
      return Response{failure.status, failure.what() + std::string("\n")};
    };
  };

  virtual ~Server() = default;

  /// Reads the TLS files again, for later connections. If it throws, the old ones stay in use.
  virtual void renew_certificate() = 0;
};

std::unique_ptr<Server> serve(Descriptor listener, Server::Terms terms, Server::Handler handler);

}  // namespace weft::http
