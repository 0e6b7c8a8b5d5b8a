#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/ids.hpp"

namespace weft {

/// Anyone's bytes as one line of printable ASCII: every other byte, and `\`, becomes `\xNN`.
std::string printable(std::string_view bytes);

/// The text without leading and trailing white space.
std::string_view trimmed(std::string_view text);

/// Compares ASCII text without regard to letter case.
bool equal_ignoring_case(std::string_view a, std::string_view b);

/// A whole word as an unsigned number: hexadecimal after `0x`, octal after `0`, else decimal.
std::optional<std::uint64_t> parse_number(std::string_view word);

/// A whole word as a finite number, such as `1e-12`.
std::optional<double> parse_real(std::string_view word);

/// The known word that `word` most likely misspells, if one is close.
std::optional<std::string_view> closest_word(std::string_view word,
                                             std::span<const std::string_view> known);

/// "1 port", "2 ports". Give `plural` when it is not the noun with an `s`.
std::string counted(std::size_t count, std::string_view noun, std::string_view plural = {});

/// A GID in the notation of IPv6 addresses.
std::string to_string(Gid gid);
std::optional<Gid> parse_gid(std::string_view word);

}  // namespace weft
