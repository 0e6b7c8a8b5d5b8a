#pragma once

#include <cstdint>
#include <string>

namespace weft::control {

/// Lets one more user, given by name or number, connect to a socket, and returns that user's ID.
/// It throws `std::runtime_error` if there is no such user, or the file system has no ACLs.
std::uint32_t admit_user(const std::string& socket, const std::string& user);

}  // namespace weft::control
