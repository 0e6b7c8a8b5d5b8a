#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/diagnostics.hpp"

namespace weft {

/// The text of an input file, which every parser starts from. A UTF-8 byte-order mark is dropped,
/// every line ends in `\n` however it was saved, and a no-break space is a space.
class SourceText {
 public:
  SourceText(std::string name, std::string_view bytes);

  const std::string& name() const { return name_; }
  std::string_view text() const { return text_; }
  /// Views into `text()`, without their line ends.
  std::vector<std::string_view> lines() const;

  /// Where `part`, which must be a view into `text()`, begins.
  SourceLocation locate(std::string_view part) const;

 private:
  std::string name_;
  std::string text_;
  std::vector<std::uint32_t> line_starts_;
};

/// The line up to its first `#`, trimmed.
std::string_view without_comment(std::string_view line);

/// The non-empty runs of `text` between any of the separators, as views into it.
std::vector<std::string_view> split(std::string_view text, std::string_view separators = " \t");

}  // namespace weft
