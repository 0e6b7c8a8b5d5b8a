#include "config/tolerance.hpp"

#include <fmt/format.h>

#include <utility>

namespace weft {

void Tolerance::pass_over(const Diagnostics& found, std::string_view consequence) {
  for (Diagnostic each : found.all()) {
    // The line's number is left out, since an edit above it makes no fault new.
    std::string name = fmt::format("{}\n{}\n{}", each.where.file, each.where.excerpt, each.cause);
    if (each.severity == Severity::error && (known_ == nullptr || known_->contains(name))) {
      passed_.insert(std::move(name));
      each.severity = Severity::warning;
      each.cause += fmt::format("; {}", consequence);
    }
    diagnostics_.add(std::move(each));
  }
}

void Tolerance::insist(const Diagnostics& found) {
  for (const Diagnostic& each : found.all()) diagnostics_.add(each);
}

}  // namespace weft
