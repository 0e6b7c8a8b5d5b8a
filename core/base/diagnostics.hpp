#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weft {

enum class Severity : std::uint8_t { debug, verbose, info, warning, error };

/// A place in a file. Lines and columns count from 1; 0 means that there is none to give.
struct SourceLocation {
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  /// The line itself, to show under a message.
  std::string excerpt;

  /// `FILE:LINE`, for naming this place inside another message.
  std::string brief() const;
};

/// Something that the operator should be told about an input.
struct Diagnostic {
  Severity severity = Severity::error;
  SourceLocation where;
  std::string cause;
  /// What to do about it; may be empty.
  std::string hint;

  /// `FILE:LINE:COLUMN: cause`, then the line with a caret and the hint. Safe for a terminal.
  std::string to_string() const;
};

/// Collects what a parser or a check finds. It keeps the first `limit` of each severity.
class Diagnostics {
 public:
  static constexpr std::size_t limit = 50;

  void error(SourceLocation where, std::string cause, std::string hint = {});
  void warning(SourceLocation where, std::string cause, std::string hint = {});
  void add(Diagnostic diagnostic);

  bool has_errors() const { return errors_ > 0; }
  /// True once further errors are not kept, so that a parser may stop early.
  bool saturated() const { return errors_ >= limit; }
  const std::vector<Diagnostic>& all() const { return kept_; }
  /// All of them, each ending in a newline.
  std::string to_string() const;

 private:
  std::vector<Diagnostic> kept_;
  std::size_t errors_ = 0;
  std::size_t others_ = 0;
};

}  // namespace weft
