#include "control/scheduler_user.hpp"

#include <pwd.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <boost/endian/arithmetic.hpp>
#include <system_error>

#include "core/base/text.hpp"

namespace weft::control {
namespace {

/// The attribute in which Linux keeps a file's ACL, as <linux/posix_acl_xattr.h> has it.
struct AccessList {
  enum Tag : std::uint16_t { owner = 1, user = 2, group = 4, mask = 0x10, others = 0x20 };
  struct Entry {
    boost::endian::little_uint16_t tag;
    boost::endian::little_uint16_t rights;
    boost::endian::little_uint32_t id = ~0U;
  };

  boost::endian::little_uint32_t version = 2;
  std::array<Entry, 5> entries;
};

std::uint32_t user_id(const std::string& name) {
  if (const passwd* entry = getpwnam(name.c_str())) return entry->pw_uid;
  const auto number = parse_number(name);
  if (number && *number < UINT32_MAX) return *number;
  throw std::runtime_error(fmt::format("there is no user \"{}\"", printable(name)));
}

}  // namespace

std::uint32_t admit_user(const std::string& socket, const std::string& user) {
  constexpr std::uint16_t read_and_write = 6;
  const std::uint32_t uid = user_id(user);
  if (uid == 0) throw std::runtime_error("root needs no such option");
  struct stat found {};
  const bool has_group = lstat(socket.c_str(), &found) == 0 && (found.st_mode & S_IWGRP) != 0;
  const AccessList list{
      .entries = {{{AccessList::owner, read_and_write},
                   {AccessList::user, read_and_write, uid},
                   {AccessList::group, std::uint16_t(has_group ? read_and_write : 0)},
                   {AccessList::mask, read_and_write},
                   {AccessList::others, 0}}}};
  if (lsetxattr(socket.c_str(), "system.posix_acl_access", &list, sizeof list, 0) != 0)
    throw std::system_error(errno, std::generic_category(), "the socket cannot be given an ACL");
  return uid;
}

}  // namespace weft::control
