#pragma once

#include <cerrno>
#include <new>
#include <system_error>

#include "sim/link/client.hpp"

namespace weft::sim::shim {

/// The one InfiniBand device that a program sees.
inline constexpr std::string_view device_name = "weft0";

/// Throws `error`, for `guarded` to return.
[[noreturn]] inline void refuse(int error) {
  throw std::system_error(error, std::generic_category());
}

/// Runs a libibumad function's body. A failure sets `errno`, and returns `result` if that is given,
/// else the negated error.
template <class Body>
int guarded(Body body, int result = 0) {
  try {
    return body();
  } catch (const std::system_error& error) {
    errno = error.code().value();
  } catch (const std::bad_alloc&) {
    errno = ENOMEM;
  }
  return result != 0 ? result : -errno;
}

/// A new connection to the simulator that `weft-sim run` has named.
link::Client connect();

/// A request about a port of the node to which the program is attached.
link::Header about_port(link::Kind kind, unsigned port = 0);

/// The port that libibumad would choose for these arguments, either of which may be left open.
unsigned resolve_port(const char* name, int number);

/// Says once that the simulator has gone.
void report_lost_server();

}  // namespace weft::sim::shim
