#include "config/node_name_map.hpp"

#include <fmt/format.h>

#include "core/base/text.hpp"

namespace weft {
namespace {

constexpr std::size_t longest_name = 256;
constexpr const char* line_form = "a line is a node GUID and a name: 0x0002c90200000001 \"leaf 1\"";

/// The name in what follows a GUID. Within quotes, `#` begins no comment.
std::optional<std::string_view> name_in(std::string_view rest) {
  if (!rest.starts_with('"')) return without_comment(rest);
  const std::size_t end = rest.find('"', 1);
  if (end == std::string_view::npos || !without_comment(rest.substr(end + 1)).empty()) return {};
  return rest.substr(1, end - 1);
}

}  // namespace

NodeNames parse_node_name_map(const SourceText& source, Diagnostics& diagnostics) {
  NodeNames names;
  for (const std::string_view whole : source.lines()) {
    if (without_comment(whole).empty()) continue;
    const std::string_view line = trimmed(whole);
    const std::string_view word = line.substr(0, line.find_first_of(" \t\""));
    const std::string_view rest = trimmed(line.substr(word.size()));
    const auto guid = parse_number(word);
    const auto name = name_in(rest);
    // Digits alone could be decimal, octal or hexadecimal, and a wrong guess would name no node.
    if (!guid || !equal_ignoring_case(word.substr(0, 2), "0x")) {
      diagnostics.error(source.locate(word), "expected a GUID that begins with 0x", line_form);
    } else if (!name || name->empty() || name->size() > longest_name) {
      diagnostics.error(source.locate(rest),
                        fmt::format("expected one name of 1 to {} bytes", longest_name), line_form);
    } else if (names.try_emplace(Guid{*guid}, *name).first->second != *name) {
      diagnostics.warning(source.locate(word), "this GUID has a name already, and keeps it");
    }
  }
  return names;
}

}  // namespace weft
