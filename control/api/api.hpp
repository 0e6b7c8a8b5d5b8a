#pragma once

#include "control/api/logins.hpp"
#include "control/api/ufm_calls.hpp"
#include "control/dispatcher.hpp"
#include "control/http/server.hpp"

namespace weft::control {

/// Where the API is to be served.
struct ApiListener {
  /// Closed if it is off.
  Descriptor socket;
  std::optional<http::TlsFiles> tls;

  /// It throws `std::runtime_error` with the cause.
  static ApiListener open(const ControlOptions& options);
};

/// UFM's REST API for partitions. Any thread may use it.
class Api {
 public:
  static constexpr std::size_t body_limit = 1 << 20;

  /// The dispatcher outlives it.
  explicit Api(const Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  /// What its HTTP server is to allow.
  static http::Server::Terms terms(std::optional<http::TlsFiles> tls);
  /// Answers a client, with the master's help on a standby. It throws `http::Failure`.
  http::Response answer(const http::Request& request);
  /// Answers a request that a standby has passed on.
  std::string answer_member(const std::string& text) const;

 private:
  ApiUser log_in(const http::Request& request, const Configuration& configuration);
  http::Response pass_on(const http::Request& request, const std::string& user) const;
  http::Response carry_out(const UfmCall& call, const std::string& user) const;
  std::string edit(const UfmCall& call, const std::string& user) const;

  const Dispatcher& dispatcher_;
  Logins logins_;
  /// The second in which a refused login was last told.
  std::atomic<std::int64_t> told_ = -1;
};

}  // namespace weft::control
