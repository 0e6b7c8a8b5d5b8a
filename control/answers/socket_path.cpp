#include "control/answers/socket_path.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <cstdlib>
#include <stdexcept>

namespace weft::control {

std::string default_socket_path() {
  const char* folder = std::getenv("OSM_CACHE_DIR");
  return folder == nullptr || *folder == '\0' ? system_socket_path
                                              : std::string(folder) + "/weft.sock";
}

sockaddr_un socket_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    throw std::runtime_error(
        fmt::format("the path of a socket has 1 to {} bytes", sizeof address.sun_path - 1));
  }
  path.copy(address.sun_path, path.size());
  return address;
}

}  // namespace weft::control
