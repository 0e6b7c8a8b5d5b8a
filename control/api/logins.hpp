#pragma once

#include <chrono>
#include <mutex>

#include "config/api_users.hpp"
#include "control/http/message.hpp"

namespace weft::control {

/// Tells who has sent a request. Any thread may use it.
class Logins {
 public:
  /// From one address. Hashing is slow, and guessing must be.
  static constexpr unsigned most_failures_per_second = 10;

  /// Null if it is nobody. Over the limit it throws status 429, unless the password is one that has
  /// been right before, of a user at whom this address has not been guessing.
  const ApiUser* identify(const http::Request& request, const ApiUsers& users,
                          std::chrono::steady_clock::time_point now);

 private:
  const ApiUser* by_password(std::string_view credentials, const std::string& peer,
                             const ApiUsers& users);
  void count_try(const std::string& peer);

  std::mutex mutex_;
  std::chrono::steady_clock::time_point second_;
  /// In the second that began then, by address, and by address and user.
  std::map<std::string, unsigned> failures_;
  /// By user: a digest of the hash and of the password that has matched it.
  std::map<std::string, std::string> proven_;
};

}  // namespace weft::control
