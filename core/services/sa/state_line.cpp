#include "core/services/sa/state_line.hpp"

#include <charconv>

#include "core/base/text.hpp"

namespace weft {

StateLine::StateLine(const SourceText& source, std::string_view line, Diagnostics& diagnostics)
    : source_(source), line_(line), diagnostics_(diagnostics) {
  const auto open = line.find("='");
  const auto close = line.rfind('\'');
  if (open < line.find('#') && close > open + 1) {
    quoted_ = line.substr(open + 2, close - open - 2);
    words_ = split(line.substr(0, open + 1));
    line.remove_prefix(close + 1);
  }
  for (const auto each : split(without_comment(line))) words_.push_back(each);
}

std::string StateLine::word(std::size_t index) const {
  std::string lower(index < words_.size() ? words_[index] : "");
  for (char& letter : lower) letter = std::tolower(static_cast<unsigned char>(letter));
  return lower;
}

void StateLine::fail(std::string cause) {
  if (!std::exchange(ok_, false)) return;
  const SourceLocation where = source_.locate(line_);
  diagnostics_.error({.file = where.file, .line = where.line}, std::move(cause));
}

std::optional<std::string_view> StateLine::find(std::string_view name) const {
  for (const std::string_view each : words_) {
    if (each.size() > name.size() && each[name.size()] == '=' &&
        equal_ignoring_case(each.substr(0, name.size()), name))
      return each.substr(name.size() + 1);
  }
  return std::nullopt;
}

std::string_view StateLine::value(std::string_view name) {
  if (const auto found = find(name)) return *found;
  fail(fmt::format("the field {}= is missing", name));
  return {};
}

std::uint64_t StateLine::bounded(std::string_view name, std::uint64_t least, std::uint64_t most) {
  const auto parsed = parse_number(value(name));
  if (parsed && *parsed >= least && *parsed <= most) return *parsed;
  fail(fmt::format("{}= must be a number from {:#x} to {:#x}", name, least, most));
  return 0;
}

Gid StateLine::gid(std::string_view name) {
  const std::string_view given = value(name);
  if (const auto parsed = parse_gid(given)) return *parsed;
  const auto halves = split(given, ":");
  if (halves.size() == 2 && parse_number(halves[0]) && parse_number(halves[1]))
    return {*parse_number(halves[0]), *parse_number(halves[1])};
  fail(fmt::format("{}= must be a GID", name));
  return {};
}

void StateLine::bytes(std::string_view name, std::span<std::uint8_t> into) {
  std::ranges::fill(into, 0);
  std::size_t filled = 0;
  for (std::string_view digits : split(value(name), ":")) {
    if (equal_ignoring_case(digits.substr(0, 2), "0x")) digits.remove_prefix(2);
    for (; !digits.empty(); digits.remove_prefix(2), ++filled) {
      const std::string_view pair = digits.substr(0, 2);
      if (pair.size() < 2 || filled == into.size() ||
          std::from_chars(pair.begin(), pair.end(), into[filled], 16).ptr != pair.end()) {
        fail(fmt::format("{}= must be at most {} bytes in hexadecimal", name, into.size()));
        return;
      }
    }
  }
}

void StateLine::text(std::string_view name, std::span<char> into) {
  if (!value(name).empty() || quoted_.size() > into.size())
    fail(fmt::format("{}= must be at most {} bytes in single quotes", name, into.size()));
  std::ranges::fill(into, '\0');
  quoted_.copy(into.data(), into.size());
}

}  // namespace weft
