#include "config/option_value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"

namespace weft {
namespace {

SourceLocation locate(const Assignment& given, std::string_view part) {
  if (given.source == nullptr) return {};
  SourceLocation where = given.source->locate(part);
  if (given.is_secret) where.excerpt.clear();
  return where;
}

bool is_unset(std::string_view text) { return equal_ignoring_case(text, unset_value); }

bool is_control(unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7f; }

}  // namespace

void Assignment::refuse(std::string_view part, std::string_view cause, std::string hint) const {
  diagnostics.error(locate(*this, part), fmt::format("{}: {}", name, cause), std::move(hint));
}

void Assignment::warn(std::string_view part, std::string_view cause, std::string hint) const {
  diagnostics.warning(locate(*this, part), fmt::format("{}: {}", name, cause), std::move(hint));
}

std::string Range::to_string() const {
  if (most == Range{}.most) return "a 64-bit number";
  if (also.empty()) return fmt::format("{} to {}", least, most);
  return fmt::format("{} to {}, or {}", least, most, fmt::join(also, " or "));
}

std::optional<std::uint64_t> Range::read(const Assignment& given, std::string_view word,
                                         std::string_view what) const {
  const auto value = parse_number(word);
  if (value && ((least <= *value && *value <= most) || std::ranges::count(also, *value) != 0)) {
    return value;
  }
  std::string cause = fmt::format("{} must be {}", what, to_string());
  if (!given.is_secret && !word.empty()) cause += fmt::format(", not '{:.40}'", printable(word));
  const bool lacks_prefix = !value && parse_number(fmt::format("0x{}", word));
  given.refuse(word, cause,
               lacks_prefix ? "hexadecimal numbers begin with 0x, and octal ones with 0" : "");
  return std::nullopt;
}

Value number_value(std::function<std::uint64_t()> get, std::function<void(std::uint64_t)> set,
                   const Range& range, int hex_digits) {
  Value value{.allowed = range.to_string()};
  value.read = [range, initial = get(), set = std::move(set)](const Assignment& given) {
    const std::string_view word = given.text.substr(given.text.starts_with('+') ? 1 : 0);
    if (const auto read = is_unset(word) ? initial : range.read(given, word)) set(*read);
  };
  value.show = [get = std::move(get), hex_digits] {
    return hex_digits == 0 ? std::to_string(get()) : fmt::format("0x{:0{}x}", get(), hex_digits);
  };
  return value;
}

std::optional<bool> parse_boolean(std::string_view word) {
  for (const auto* yes : {"true", "yes", "on", "1"}) {
    if (equal_ignoring_case(word, yes)) return true;
  }
  for (const auto* no : {"false", "no", "off", "0"}) {
    if (equal_ignoring_case(word, no)) return false;
  }
  return std::nullopt;
}

Value boolean(bool& member) {
  const auto read = [&member, initial = member](const Assignment& given) {
    const auto value = is_unset(given.text) ? initial : parse_boolean(given.text);
    if (!value) return given.refuse(given.text, "the value must be TRUE or FALSE");
    member = *value;
  };
  return {read, [&member] { return member ? "TRUE" : "FALSE"; }, "TRUE or FALSE"};
}

Value text(std::string& member, std::string allowed) {
  const auto read = [&member](const Assignment& given) {
    if (std::ranges::any_of(given.text, is_control)) {
      return given.refuse(given.text, "the value holds a control character");
    }
    member = is_unset(given.text) ? "" : given.text;
  };
  const auto show = [&member] { return member.empty() ? std::string(unset_value) : member; };
  return {read, show, std::move(allowed)};
}

Value required_path(std::string& member) {
  Value value = text(member);
  value.read = [&member, initial = member, read = value.read](const Assignment& given) {
    read(given);
    if (member.empty()) member = initial;
  };
  return value;
}

Value secret(Value value) {
  value.is_secret = true;
  return value;
}

Value at_start(Value value) {
  value.needs_restart = true;
  return value;
}

Value own(Value value) {
  value.support = Support::own;
  return value;
}

}  // namespace weft
