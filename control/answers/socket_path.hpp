#pragma once

#include <sys/un.h>

#include <string>

namespace weft::control {

inline constexpr const char* system_socket_path = "/run/weft/weft.sock";

/// `weft.sock` in `$OSM_CACHE_DIR` where that is set, else `system_socket_path`.
std::string default_socket_path();

/// Throws `std::runtime_error` if the path does not fit.
sockaddr_un socket_address(const std::string& path);

}  // namespace weft::control
