#pragma once

#include "actors/storage.hpp"

namespace weft {

/// An actor's way to the files of `$OSM_CACHE_DIR`. Whatever goes wrong there is a warning.
class CacheFolder {
 public:
  /// The publisher outlives it.
  CacheFolder(std::shared_ptr<Storage> storage, const Publisher& events)
      : storage_(std::move(storage)), events_(events) {}

  /// What `parse(text, diagnostics)` makes of a file; a default value if there is no such file.
  /// With `if_missing` it warns of that too, and ends the warning so.
  template <class Parse>
  auto load(const std::string& name, Parse parse, std::string_view if_missing = {}) const {
    Diagnostics diagnostics;
    const auto text = read(name, if_missing, diagnostics);
    auto content = text ? parse(*text, diagnostics) : decltype(parse(*text, diagnostics)){};
    warn(diagnostics);
    return content;
  }

  /// It does not wait for the disk.
  void store(const std::string& name, std::string content, Readers readers) const {
    storage_->write(name, std::move(content), readers);
  }

  void warn(const Diagnostics& diagnostics) const;

 private:
  std::optional<SourceText> read(const std::string& name, std::string_view if_missing,
                                 Diagnostics& diagnostics) const;

  std::shared_ptr<Storage> storage_;
  const Publisher& events_;
};

}  // namespace weft
