#pragma once

#include <optional>
#include <utility>

#include "sim/link/protocol.hpp"

namespace weft::sim::link {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

/// A name for a socket that fits the 107 bytes of an address, however deep its folder is.
class SocketName {
 public:
  explicit SocketName(const std::string& path);
  const std::string& get() const { return name_; }

 private:
  Descriptor folder_;
  std::string name_;
};

struct Message {
  Header header;
  std::string payload;
};

/// A blocking connection to `weft-sim serve`. Failures are thrown as `std::system_error`.
class Client {
 public:
  explicit Client(const std::string& socket_path);

  void send(const Header& header, std::string_view payload = {}) const;
  /// Sends a request and waits for its answer.
  Message ask(const Header& header, std::string_view payload = {}) const;

  /// The next message with at most `shortest_payload` bytes of its payload; none if there is no
  /// message yet and `wait` is false.
  std::optional<Message> read_start(bool wait) const;
  /// Reads what follows those bytes of a longer payload.
  void read_rest(const Header& header, char* rest) const;

  Descriptor& descriptor() { return socket_; }

 private:
  void read_exactly(char* into, std::size_t size) const;

  Descriptor socket_;
};

}  // namespace weft::sim::link
