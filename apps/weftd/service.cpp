#include "apps/weftd/service.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "core/base/text.hpp"

namespace weft {
namespace {

int checked(int result, const std::string& failure) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), failure);
  return result;
}

}  // namespace

Service::Service(const ProcessOptions& options) {
  // systemd watches the process that it started, so a site's `daemon TRUE` must not replace it.
  if (options.daemon && std::getenv("NOTIFY_SOCKET") == nullptr) detach();
  if (!options.pidfile.empty()) take_pidfile(options.pidfile);
}

Service::~Service() {
  if (pidfile_path_.empty()) return;
  ::unlink(pidfile_path_.c_str());
  ::close(pidfile_);
}

void Service::detach() {
  const std::string failure = "cannot go into the background";
  int ends[2];
  checked(::pipe2(ends, O_CLOEXEC), failure);
  if (checked(::fork(), failure) != 0) {
    ::close(ends[1]);
    char byte = 0;
    ::_exit(::read(ends[0], &byte, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  ::close(ends[0]);
  parent_ = ends[1];
  // The working directory stays, since a reload reads relative paths again.
  ::setsid();
}

void Service::take_pidfile(const std::string& path) {
  const std::string failure = "cannot write the pidfile " + printable(path);
  pidfile_ = checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644), failure);
  // The lock goes with the process, so the file of one that was killed stops nobody.
  if (::flock(pidfile_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw std::runtime_error(fmt::format(
        "another weftd holds the pidfile {}: stop it, or name another file", printable(path)));
  }
  const std::string content = fmt::format("{}\n", ::getpid());
  checked(::ftruncate(pidfile_, 0), failure);
  checked(::write(pidfile_, content.data(), content.size()), failure);
  pidfile_path_ = path;
}

void Service::ready() {
  ::sd_notify(0, "READY=1");
  if (parent_ < 0) return;
  // Until now, a fault could still be shown on the terminal.
  const int null = ::open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(null, stream);
  if (null > STDERR_FILENO) ::close(null);
  [[maybe_unused]] const auto written = ::write(parent_, "", 1);
  ::close(std::exchange(parent_, -1));
}

void Service::reloading() { ::sd_notify(0, "RELOADING=1"); }

void Service::stopping() { ::sd_notify(0, "STOPPING=1"); }

std::optional<std::chrono::microseconds> Service::watchdog_period() const {
  std::uint64_t deadline = 0;
  if (::sd_watchdog_enabled(0, &deadline) <= 0) return std::nullopt;
  return std::chrono::microseconds(deadline / 3);
}

void Service::alive() { ::sd_notify(0, "WATCHDOG=1"); }

}  // namespace weft
