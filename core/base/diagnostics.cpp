#include "core/base/diagnostics.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace weft {
namespace {

/// The line with a caret under the column. A long line is cut to the part around it.
std::string show_excerpt(const SourceLocation& where) {
  constexpr std::size_t reach = 70;
  const std::size_t caret =
      std::min<std::size_t>(std::max(where.column, 1U) - 1, where.excerpt.size());
  const std::size_t first = caret - std::min(caret, reach);
  std::string line = where.excerpt.substr(first, 2 * reach);
  std::ranges::replace(line, '\t', ' ');
  std::string shown = "\n    " + printable(line);
  if (where.column != 0) {
    shown += "\n    " + std::string(printable(line.substr(0, caret - first)).size(), ' ') + '^';
  }
  return shown;
}

/// Causes quote the input, and may quote names that are already escaped: leave those alone.
std::string without_controls(std::string_view text) {
  std::string safe;
  for (const char byte : text) safe += byte == '\\' ? "\\" : printable({&byte, 1});
  return safe;
}

}  // namespace

std::string SourceLocation::brief() const {
  return line == 0 ? printable(file) : fmt::format("{}:{}", printable(file), line);
}

std::string Diagnostic::to_string() const {
  std::string text = where.brief();
  if (where.column != 0) text += fmt::format(":{}", where.column);
  if (!text.empty()) text += ": ";
  if (severity == Severity::warning) text += "warning: ";
  text += without_controls(cause);
  if (!where.excerpt.empty()) text += show_excerpt(where);
  if (!hint.empty()) text += "\n  hint: " + without_controls(hint);
  return text;
}

void Diagnostics::error(SourceLocation where, std::string cause, std::string hint) {
  add({Severity::error, std::move(where), std::move(cause), std::move(hint)});
}

void Diagnostics::warning(SourceLocation where, std::string cause, std::string hint) {
  add({Severity::warning, std::move(where), std::move(cause), std::move(hint)});
}

void Diagnostics::add(Diagnostic diagnostic) {
  const bool is_error = diagnostic.severity == Severity::error;
  const std::size_t count = ++(is_error ? errors_ : others_);
  if (count <= limit) {
    kept_.push_back(std::move(diagnostic));
  } else if (count == limit + 1) {
    kept_.push_back({diagnostic.severity,
                     {.file = diagnostic.where.file},
                     fmt::format("more than {} {}; the rest are not shown", limit,
                                 is_error ? "errors" : "warnings")});
  }
}

std::string Diagnostics::to_string() const {
  std::string text;
  for (const Diagnostic& diagnostic : kept_) text += diagnostic.to_string() + '\n';
  return text;
}

}  // namespace weft
