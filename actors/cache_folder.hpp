#pragma once

#include "config/text_file.hpp"
#include "messages/hub.hpp"

namespace weft {

/// An actor's way to the files of `$OSM_CACHE_DIR`. Whatever goes wrong there is a warning.
class CacheFolder {
 public:
  /// With an empty path nothing is stored. The publisher outlives it.
  CacheFolder(std::string path, const Publisher& events)
      : path_(std::move(path)), events_(events) {}

  /// What `parse(text, diagnostics)` makes of a file; a default value if there is no such file.
  template <class Parse>
  auto load(std::string_view name, Parse parse) const {
    Diagnostics diagnostics;
    const auto text = read(name, diagnostics);
    auto content = text ? parse(*text, diagnostics) : decltype(parse(*text, diagnostics)){};
    warn(diagnostics);
    return content;
  }

  /// Warns if the file is not there, saying what follows from that.
  void expect(std::string_view name, std::string consequence) const;
  void store(std::string_view name, std::string_view content, Readers readers) const;

  /// The two halves of `store`. Any thread may call the first.
  std::error_code write(std::string_view name, std::string_view content, Readers readers) const;
  void report(std::string_view name, std::error_code error) const;

  bool is_in_use() const { return !path_.empty(); }
  bool has(std::string_view name) const { return is_in_use() && file_exists(path_of(name)); }
  std::string path_of(std::string_view name) const { return fmt::format("{}/{}", path_, name); }
  void warn(const Diagnostics& diagnostics) const;

 private:
  std::optional<SourceText> read(std::string_view name, Diagnostics& diagnostics) const;

  std::string path_;
  const Publisher& events_;
};

}  // namespace weft
