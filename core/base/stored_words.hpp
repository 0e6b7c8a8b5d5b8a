#pragma once

// The words of Weft's own stored files.

#include <chrono>
#include <functional>
#include <optional>
#include <span>

#include "core/base/source_text.hpp"

namespace weft {

using StoredDate = std::chrono::system_clock::time_point;

/// Anyone's bytes as one word in quotes, and back.
std::string as_quoted_word(std::string_view name);
std::optional<std::string> from_quoted_word(std::string_view word);

/// A date as milliseconds of Unix time, and back.
std::int64_t milliseconds_of(StoredDate date);
std::optional<StoredDate> read_date(std::string_view word);

/// Gives `read` the words of each line between `NAME 1` and `end`, and warns of those it refuses.
void read_stored_lines(const SourceText& text, std::string_view name, Diagnostics& diagnostics,
                       const std::function<bool(std::span<const std::string_view>)>& read);

}  // namespace weft
