#include "config/text_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>

namespace weft {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::error_code last_error() { return {errno, std::generic_category()}; }

/// Until this is done, a loss of power may undo a rename.
std::error_code sync_folder(const std::filesystem::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  // A folder may be closed to reading, and some file systems cannot sync one.
  if (descriptor < 0) return {};
  const std::error_code error =
      ::fsync(descriptor) == 0 || errno == EINVAL ? std::error_code() : last_error();
  ::close(descriptor);
  return error;
}

}  // namespace

std::optional<SourceText> read_text_file(const std::string& path, Diagnostics& diagnostics,
                                         std::size_t limit) {
  const auto refuse = [&](std::string cause, std::string hint = {}) {
    diagnostics.error({.file = path}, std::move(cause), std::move(hint));
    return std::nullopt;
  };
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) return refuse("cannot open: " + last_error().message());
  std::string bytes;
  std::array<char, 65536> chunk{};
  while (const auto size = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    bytes.append(chunk.data(), size);
    if (bytes.size() > limit)
      return refuse(fmt::format("larger than the limit of {} MiB", limit >> 20));
  }
  if (std::ferror(file.get()) != 0) return refuse("cannot read: " + last_error().message());
  if (bytes.find('\0') != std::string::npos) {
    return refuse("holds NUL bytes, so it is UTF-16 or not text", "save it as UTF-8");
  }
  return SourceText(path, bytes);
}

bool file_exists(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 || errno != ENOENT;
}

std::error_code write_file_atomically(const std::string& path, std::string_view content,
                                      Readers readers) {
  return write_pieces_atomically(
      path, [content](const auto& put) { put(content); }, readers);
}

std::error_code write_pieces_atomically(
    const std::string& path,
    const std::function<void(const std::function<void(std::string_view)>&)>& produce,
    Readers readers) {
  const auto write_all = [&](const File& file) {
    produce(
        [&](std::string_view piece) { std::fwrite(piece.data(), 1, piece.size(), file.get()); });
    return std::fflush(file.get()) == 0 && std::ferror(file.get()) == 0;
  };
  std::error_code error;
  // To rename a file over a device or a link, such as /dev/stdout, would destroy that.
  if (std::filesystem::is_other(std::filesystem::status(path, error))) {
    const File device(std::fopen(path.c_str(), "wbe"));
    return device && write_all(device) ? std::error_code{} : last_error();
  }
  const auto target =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (!error) std::filesystem::create_directories(target.parent_path(), error);
  if (error) return error;

  std::string temporary = target.string() + ".XXXXXX";
  const int descriptor = ::mkostemp(temporary.data(), O_CLOEXEC);
  if (descriptor < 0) return last_error();
  const File file(::fdopen(descriptor, "wb"));
  const bool done = file && ::fchmod(descriptor, readers == Readers::owner ? 0600 : 0644) == 0 &&
                    write_all(file) && ::fsync(descriptor) == 0 &&
                    std::rename(temporary.c_str(), target.c_str()) == 0;
  if (done) return sync_folder(target.parent_path());
  error = last_error();
  ::unlink(temporary.c_str());
  return error;
}

}  // namespace weft
