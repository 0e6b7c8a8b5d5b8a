#include "control/listeners.hpp"

#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <filesystem>

#include "control/answers/socket_path.hpp"
#include "core/base/text.hpp"

namespace weft::control {
namespace {

constexpr int listen_backlog = 128;

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

gid_t group_id(const std::string& name) {
  if (const group* entry = getgrnam(name.c_str())) return entry->gr_gid;
  const auto number = parse_number(name);
  if (number && *number < std::numeric_limits<gid_t>::max()) return *number;
  throw std::runtime_error(fmt::format("control_group: there is no group \"{}\"", printable(name)));
}

void remove_stale_socket(const sockaddr_un& address) {
  struct stat found {};
  if (lstat(address.sun_path, &found) != 0) return;
  if (!S_ISSOCK(found.st_mode))
    throw std::runtime_error("a file that is no socket is in its place");
  const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
      errno != ECONNREFUSED)
    throw SocketInUse("another daemon is using it");
  checked(unlink(address.sun_path), "cannot remove the old one");
}

}  // namespace

SocketFile::SocketFile(std::string path, const std::string& group) : path_(std::move(path)) {
  const sockaddr_un address = socket_address(path_);
  const gid_t readers = group.empty() ? getegid() : group_id(group);
  std::error_code shown_by_bind;
  std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), shown_by_bind);
  remove_stale_socket(address);
  socket_ = Descriptor(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  checked(bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  // Nobody can connect before `listen`, so the rights are in place in time.
  if (!group.empty()) checked(lchown(path_.c_str(), -1, readers), "cannot give it to its group");
  checked(chmod(path_.c_str(), group.empty() ? 0600 : 0660), "chmod");
  checked(listen(socket_.get(), listen_backlog), "listen");
  struct stat made {};
  if (lstat(path_.c_str(), &made) == 0) inode_ = made.st_ino;
}

SocketFile::~SocketFile() {
  struct stat found {};
  if (lstat(path_.c_str(), &found) == 0 && found.st_ino == inode_) unlink(path_.c_str());
}

}  // namespace weft::control
