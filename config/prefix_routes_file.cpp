#include "config/prefix_routes_file.hpp"

#include <fmt/format.h>

#include "core/base/text.hpp"

namespace weft {
namespace {

constexpr const char* line_form = "a line is a subnet prefix and a router's port GUID; * is any";

/// `*` is 0, which OpenSM takes to mean any.
std::optional<std::uint64_t> read_part(const SourceText& source, std::string_view word,
                                       Diagnostics& diagnostics) {
  if (word == "*") return 0;
  const bool has_prefix = equal_ignoring_case(word.substr(0, 2), "0x");
  const auto value = parse_number(fmt::format("{}{}", has_prefix ? "" : "0x", word));
  if (!value) {
    diagnostics.error(source.locate(word), "expected up to 16 hexadecimal digits, or *", line_form);
  }
  return value;
}

}  // namespace

PrefixRoutes parse_prefix_routes(const SourceText& source, Diagnostics& diagnostics) {
  PrefixRoutes routes;
  for (const std::string_view line : source.lines()) {
    const auto words = split(without_comment(line));
    if (words.empty()) continue;
    if (words.size() != 2) {
      diagnostics.error(source.locate(words.back()), "expected two words", line_form);
      continue;
    }
    if (routes.size() == prefix_route_limit) {
      diagnostics.error(source.locate(line), fmt::format("more than {} routes", routes.size()));
      break;
    }
    const auto prefix = read_part(source, words[0], diagnostics);
    const auto router = read_part(source, words[1], diagnostics);
    if (!prefix || !router) continue;
    PrefixRoute& route = routes.emplace_back(PrefixRoute{prefix == 0U ? std::nullopt : prefix});
    if (router != 0U) route.router = Guid{*router};
  }
  return routes;
}

}  // namespace weft
