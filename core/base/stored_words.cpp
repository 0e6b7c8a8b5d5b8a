#include "core/base/stored_words.hpp"

#include <utility>

#include "core/base/text.hpp"

namespace weft {

std::string as_quoted_word(std::string_view name) {
  std::string word = "\"";
  for (const unsigned char byte : name) {
    const bool is_plain = byte > ' ' && byte < 0x7f && byte != '\\' && byte != '#' && byte != '"';
    word += is_plain ? std::string(1, byte) : fmt::format("\\x{:02x}", byte);
  }
  return word + '"';
}

std::optional<std::string> from_quoted_word(std::string_view word) {
  if (word.size() < 2 || !word.starts_with('"') || !word.ends_with('"')) return std::nullopt;
  std::string name;
  for (word = word.substr(1, word.size() - 2); !word.empty();) {
    const bool is_escape = word.starts_with("\\x") && word.size() >= 4;
    const auto byte = is_escape ? parse_number(fmt::format("0{}", word.substr(1, 3)))
                                : std::optional<std::uint64_t>(word[0]);
    if (!byte) return std::nullopt;
    name += static_cast<char>(*byte);
    word.remove_prefix(is_escape ? 4 : 1);
  }
  return name;
}

std::int64_t milliseconds_of(StoredDate date) {
  return std::chrono::floor<std::chrono::milliseconds>(date.time_since_epoch()).count();
}

std::optional<StoredDate> read_date(std::string_view word) {
  // In the year 2200, shortly before nanoseconds overflow.
  constexpr std::uint64_t latest = 7'258'118'400'000;
  const auto number = parse_number(word);
  if (!number || *number > latest) return std::nullopt;
  return StoredDate(std::chrono::milliseconds(*number));
}

void read_stored_lines(const SourceText& text, std::string_view name, Diagnostics& diagnostics,
                       const std::function<bool(std::span<const std::string_view>)>& read) {
  bool has_heading = false;
  for (const std::string_view line : text.lines()) {
    const auto words = split(without_comment(line));
    if (words.empty()) continue;
    if (!std::exchange(has_heading, true)) {
      if (words == std::vector<std::string_view>{name, "1"}) continue;
      diagnostics.warning(text.locate(words[0]),
                          fmt::format("not a {} file of version 1; it is ignored", name));
      return;
    }
    if (words[0] == "end") return;
    if (!read(words))
      diagnostics.warning(text.locate(words[0]), "this line makes no sense, and is skipped");
  }
  diagnostics.warning({.file = text.name()}, "the line 'end' is missing, so the file is cut short");
}

}  // namespace weft
