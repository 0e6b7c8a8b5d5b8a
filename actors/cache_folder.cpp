#include "actors/cache_folder.hpp"

#include "messages/events/daemon.hpp"

namespace weft {
namespace {

/// Room for the neighbours of a million ports.
constexpr std::size_t file_limit = 64 << 20;

}  // namespace

std::optional<SourceText> CacheFolder::read(std::string_view name, Diagnostics& diagnostics) const {
  if (!has(name)) return std::nullopt;
  return read_text_file(path_of(name), diagnostics, file_limit);
}

void CacheFolder::warn(const Diagnostics& diagnostics) const {
  for (Diagnostic diagnostic : diagnostics.all()) {
    diagnostic.severity = Severity::warning;
    events_.publish(FileDiagnostic{std::move(diagnostic)});
  }
}

void CacheFolder::expect(std::string_view name, std::string consequence) const {
  if (!is_in_use() || has(name)) return;
  events_.publish(FileDiagnostic{
      {Severity::warning, {.file = path_of(name)}, "no such file; " + std::move(consequence)}});
}

void CacheFolder::store(std::string_view name, std::string_view content, Readers readers) const {
  if (is_in_use()) report(name, write(name, content, readers));
}

std::error_code CacheFolder::write(std::string_view name, std::string_view content,
                                   Readers readers) const {
  return write_file_atomically(path_of(name), content, readers);
}

void CacheFolder::report(std::string_view name, std::error_code error) const {
  if (error) events_.publish(FileNotWritten{path_of(name), error.message()});
}

}  // namespace weft
