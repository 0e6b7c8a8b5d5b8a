#include "control/api/logins.hpp"

#include <crypt.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"

namespace weft::control {
namespace {

const unsigned char* as_octets(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string sha256_of(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(as_octets(text), text.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

bool equal_in_constant_time(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

/// Empty if it is not base64.
std::string from_base64(std::string_view text) {
  std::string plain(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(plain.data()), as_octets(text),
                                   static_cast<int>(text.size()));
  // OpenSSL counts the padding as bytes.
  const int padding = text.ends_with("==") ? 2 : static_cast<int>(text.ends_with('='));
  plain.resize(std::max(size - padding, 0));
  return plain;
}

bool has_hash(const std::string& password, const std::string& hash) {
  const auto room = std::make_unique<crypt_data>();
  const char* const made = crypt_rn(password.c_str(), hash.c_str(), room.get(), sizeof *room);
  return made != nullptr && equal_in_constant_time(made, hash) &&
         password.find('\0') == std::string::npos;
}

template <class Test>
const ApiUser* find_login(const ApiUsers& users, ApiUser::Login login, const Test& fits) {
  const auto found = std::ranges::find_if(
      users.all, [&](const ApiUser& user) { return user.login == login && fits(user); });
  return found == users.all.end() ? nullptr : &*found;
}

}  // namespace

const ApiUser* Logins::identify(const http::Request& request, const ApiUsers& users,
                                std::chrono::steady_clock::time_point now) {
  if (const std::scoped_lock lock(mutex_); now - second_ >= std::chrono::seconds(1)) {
    second_ = now;
    failures_.clear();
  }
  const auto words = split(request.header("authorization"));
  if (words.size() < 2) {
    return find_login(users, ApiUser::Login::certificate,
                      [&](const ApiUser& user) { return user.name == request.certified_name; });
  }
  const bool is_basic = equal_ignoring_case(words[0], "Basic");
  if (words.size() > 2 || !(is_basic || equal_ignoring_case(words[0], "Bearer"))) return nullptr;
  // UFM's clients send a token under Basic, as it is.
  const std::string digest = sha256_of(words[1]);
  const ApiUser* const holder = find_login(users, ApiUser::Login::token, [&](const ApiUser& user) {
    return equal_in_constant_time(user.hash, digest);
  });
  if (holder != nullptr) return holder;
  return by_password(is_basic ? from_base64(words[1]) : "", request.peer, users);
}

const ApiUser* Logins::by_password(std::string_view credentials, const std::string& peer,
                                   const ApiUsers& users) {
  const std::size_t colon = std::min(credentials.find(':'), credentials.size());
  const std::string password(credentials.substr(std::min(colon + 1, credentials.size())));
  const ApiUser* const user = find_login(users, ApiUser::Login::password, [&](const ApiUser& each) {
    return each.name == credentials.substr(0, colon);
  });
  const std::string proof = sha256_of((user != nullptr ? user->hash : "") + password);
  if (user != nullptr) {
    const std::scoped_lock lock(mutex_);
    // Without this limit, a guesser would know the right password by the lack of a 429.
    unsigned& misses = failures_[peer + ' ' + user->name];
    if (misses < most_failures_per_second && equal_in_constant_time(proven_[user->name], proof))
      return user;
    ++misses;
  }

  count_try(peer);
  // A wrong name takes as long as a wrong password.
  const ApiUser* const hashed = user != nullptr ? user
                                                : find_login(users, ApiUser::Login::password,
                                                             [](const ApiUser&) { return true; });
  if (hashed == nullptr || !has_hash(password, hashed->hash) || user == nullptr) return nullptr;
  const std::scoped_lock lock(mutex_);
  proven_[user->name] = proof;
  if (failures_[peer] > 0) --failures_[peer];
  return user;
}

/// A try counts as a failure until it has succeeded, so that those under way count too.
void Logins::count_try(const std::string& peer) {
  const std::scoped_lock lock(mutex_);
  if (failures_[peer] == most_failures_per_second) {
    throw http::Failure(
        429, fmt::format("an address may fail {} logins a second", most_failures_per_second));
  }
  ++failures_[peer];
}

}  // namespace weft::control
