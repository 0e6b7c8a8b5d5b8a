#include "actors/cache_folder.hpp"

#include "messages/events/daemon.hpp"

namespace weft {
namespace {

/// Room for the neighbours of a million ports.
constexpr std::size_t file_limit = 64 << 20;

}  // namespace

std::optional<SourceText> CacheFolder::read(const std::string& name, std::string_view if_missing,
                                            Diagnostics& diagnostics) const {
  Storage::Found found = storage_->read(name, file_limit, diagnostics);
  const SourceLocation where{.file = storage_->path_of(name)};
  if (found.is_missing && storage_->has_folder() && !if_missing.empty())
    diagnostics.warning(where, fmt::format("no such file; {}", if_missing));
  if (found.text && found.text->text().empty()) {
    diagnostics.warning(where, "the file is empty; whatever it held is lost");
    return std::nullopt;
  }
  if (found.lacks_last_newline)
    diagnostics.warning(where, "the file ends within a line, so it may have been cut short");
  return std::move(found.text);
}

void CacheFolder::warn(const Diagnostics& diagnostics) const {
  for (Diagnostic diagnostic : diagnostics.all()) {
    diagnostic.severity = Severity::warning;
    events_.publish(FileDiagnostic{std::move(diagnostic)});
  }
}

}  // namespace weft
