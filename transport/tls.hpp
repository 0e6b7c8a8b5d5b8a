#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <stop_token>

#include "core/base/time.hpp"
#include "core/cluster/replication/settings.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace weft {

/// The cause of a failed connection, in words for the operator.
class TlsError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// When a step that waits gives up, with a `TlsError`.
struct Patience {
  Instant until;
  std::stop_token stop;
};

/// A non-blocking TCP socket.
class Socket {
 public:
  explicit Socket(int descriptor = -1) : descriptor_(descriptor) {}
  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~Socket();

  static Socket listen(const Endpoint& where);
  static Socket connect(const Endpoint& to, const Patience& patience);
  /// The next connection, or nothing once `stop` is requested.
  std::optional<Socket> accept(const std::stop_token& stop) const;

  int descriptor() const { return descriptor_; }
  /// The other end's IP address.
  std::string peer_host() const;

 private:
  int descriptor_;
};

/// A member's certificate and key, and the one authority that it trusts.
class TlsIdentity {
 public:
  /// Reads the files once. It throws, naming the file, unless others would accept them.
  explicit TlsIdentity(const ClusterSettings& settings);

  /// The certificate's common name. Safe to print.
  std::string name() const;
  ssl_ctx_st* context() const { return context_.get(); }

 private:
  std::shared_ptr<ssl_ctx_st> context_;
};

/// A TLS 1.3 connection on which both ends show a certificate. One thread at a time uses it.
/// Every failure is a `TlsError`.
class TlsConnection {
 public:
  enum class Side : std::uint8_t { client, server };

  /// Makes the handshake. A client learns only at its first read that it was refused.
  TlsConnection(const TlsIdentity& identity, Socket socket, Side side, const Patience& patience);

  /// How many bytes were moved, which is 0 if the socket is not ready.
  std::size_t read_some(std::span<std::uint8_t> bytes);
  std::size_t write_some(std::span<const std::uint8_t> bytes);
  void read(std::span<std::uint8_t> bytes, const Patience& patience);
  void write(std::span<const std::uint8_t> bytes, const Patience& patience);

  /// Whether bytes wait here that the socket no longer shows.
  bool has_buffered() const;
  const Socket& socket() const { return socket_; }
  /// The common name in the other end's certificate. Safe to print.
  std::string peer_name() const;

 private:
  /// The poll events that a call which returned `result` waits for; 0 if it succeeded.
  short wanted_after(int result) const;

  Socket socket_;
  std::shared_ptr<ssl_st> ssl_;
};

}  // namespace weft
