#include "config/sa_state_file.hpp"

#include <ctime>
#include <filesystem>

#include "config/text_file.hpp"

namespace weft {
namespace {

constexpr std::size_t size_limit = 512 << 20;

/// The earliest time for a file that is not there.
std::filesystem::file_time_type written_at(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::last_write_time(path, ignored);
}

}  // namespace

std::string sa_state_path(const FileOptions& files) {
  return files.cache_dir.empty() ? "" : std::filesystem::path(files.cache_dir) / "weft-sa.state";
}

std::optional<StoredSaState> load_sa_state(const FileOptions& files, Diagnostics& diagnostics) {
  const std::string own = sa_state_path(files);
  const bool imports = !files.sa_db_file.empty() && written_at(files.sa_db_file) >= written_at(own);
  if (!imports && (own.empty() || !file_exists(own))) return std::nullopt;
  const std::string& path = imports ? files.sa_db_file : own;
  if (const auto source = read_text_file(path, diagnostics, size_limit)) {
    if (auto state = parse_sa_state(*source, diagnostics, std::time(nullptr)))
      return StoredSaState{path, std::move(*state)};
  }
  std::error_code error;
  if (path == own) std::filesystem::rename(own, own + ".rejected", error);
  diagnostics.warning(
      {.file = path}, "the SA starts empty, and hosts are told to register again",
      path == own && !error ? fmt::format("the file is kept as {}.rejected", own) : "");
  return std::nullopt;
}

std::future<std::error_code> store_sa_state(std::string path, SaState state) {
  return std::async(std::launch::async, [path = std::move(path), state = std::move(state)] {
    return write_file_atomically(path, format_sa_state(state), Readers::owner);
  });
}

}  // namespace weft
