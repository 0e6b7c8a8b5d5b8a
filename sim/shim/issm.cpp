// The issm device. Opening it makes a connection that holds IsSM, so closing it or dying lets go.

#include <dlfcn.h>
#include <fcntl.h>

#include <cstdarg>
#include <cstdio>

#include "sim/shim/attachment.hpp"

namespace weft::sim::shim {
namespace {

/// The port's number follows.
constexpr std::string_view issm_prefix = "/dev/infiniband/weft-sim/issm";

int open_issm(const char* port, int flags) {
  return guarded(
      [&] {
        link::Header request = about_port(link::Kind::hold_is_sm, std::strtoul(port, nullptr, 10));
        request.number = (flags & O_NONBLOCK) == 0 ? 1 : 0;
        link::Client client = connect();
        if (const int error = client.ask(request).header.error; error != 0) refuse(error);
        return client.descriptor().release();
      },
      -1);
}

int open_any(const char* function, const char* path, int flags, mode_t mode) {
  if (path != nullptr && std::string_view(path).starts_with(issm_prefix))
    return open_issm(path + issm_prefix.size(), flags);
  using Open = int (*)(const char*, int, ...);
  return reinterpret_cast<Open>(dlsym(RTLD_NEXT, function))(path, flags, mode);
}

mode_t mode_argument(int flags, va_list arguments) {
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  return creates ? va_arg(arguments, mode_t) : 0;
}

}  // namespace
}  // namespace weft::sim::shim

using namespace weft::sim::shim;

extern "C" {

int umad_get_issm_path(const char* ca_name, int portnum, char path[], int max) {
  return guarded([&] {
    std::snprintf(path, max, "%s%u", std::string(issm_prefix).c_str(),
                  resolve_port(ca_name, portnum));
    return 0;
  });
}

// The C library has chosen these names, and those of the parameters.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-*)

int open(const char* path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  const mode_t mode = mode_argument(flags, arguments);
  va_end(arguments);
  return open_any("open", path, flags, mode);
}

int open64(const char* path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  const mode_t mode = mode_argument(flags, arguments);
  va_end(arguments);
  return open_any("open64", path, flags, mode);
}

int __open_2(const char* path, int flags) { return open_any("__open_2", path, flags, 0); }
int __open64_2(const char* path, int flags) { return open_any("__open64_2", path, flags, 0); }

// NOLINTEND(bugprone-reserved-identifier,readability-*)

}  // extern "C"
