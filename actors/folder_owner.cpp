#include "actors/folder_owner.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "core/base/source_text.hpp"
#include "core/base/text.hpp"

namespace weft {
namespace {

std::optional<Guid> claim_open_file(int file, Guid port) {
  // Distributions' launchers start the daemons of all ports at once.
  ::flock(file, LOCK_EX);
  std::array<char, 256> bytes{};
  const ssize_t size = ::read(file, bytes.data(), bytes.size());
  if (size < 0) return std::nullopt;
  const SourceText text({}, {bytes.data(), static_cast<std::size_t>(size)});
  const auto words = split(text.text(), " \t\n");
  if (words.size() >= 4 && words[0] == owner_file_name && words[2] == "port") {
    if (const auto owner = parse_number(words[3])) return Guid{*owner};
  }
  const std::string claim = fmt::format("{} 1\nport {}\n", owner_file_name, port);
  const bool is_recorded =
      ::ftruncate(file, 0) == 0 &&
      ::pwrite(file, claim.data(), claim.size(), 0) == static_cast<ssize_t>(claim.size());
  return is_recorded ? std::optional(port) : std::nullopt;
}

}  // namespace

std::optional<Guid> claim_folder(const std::string& folder, Guid port) {
  std::error_code shown_by_open;
  std::filesystem::create_directories(folder, shown_by_open);
  const std::string path = fmt::format("{}/{}", folder, owner_file_name);
  const int file = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644);
  if (file < 0) return std::nullopt;
  const auto owner = claim_open_file(file, port);
  ::close(file);
  return owner;
}

}  // namespace weft
