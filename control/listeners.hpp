#pragma once

#include <sys/types.h>

#include <stdexcept>
#include <string>

#include "control/answers/descriptor.hpp"

namespace weft::control {

/// A daemon that runs has the socket, so this one is a second start of it.
struct SocketInUse : std::runtime_error {
  using runtime_error::runtime_error;
};

// What cannot be done is thrown as `std::runtime_error`, with the cause.

/// A listening Unix socket that only its owner, and perhaps one group, can connect to.
class SocketFile {
 public:
  /// It replaces a socket that nobody listens on, and nothing else. `group` may be empty.
  SocketFile(std::string path, const std::string& group);
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  /// Removes the file, unless another has taken its place.
  ~SocketFile();

  const std::string& path() const { return path_; }
  Descriptor take_socket() { return std::move(socket_); }

 private:
  std::string path_;
  Descriptor socket_;
  ino_t inode_ = 0;
};

}  // namespace weft::control
