#include "config/engine_value.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "core/base/text.hpp"
#include "core/stages/routing/engines.hpp"

namespace weft {
namespace {

constexpr std::string_view no_fallback = "no_fallback";

/// The engines of vendors' builds of OpenSM, each with the nearest that Weft has.
constexpr std::array<std::pair<std::string_view, std::string_view>, 11> static_equivalents{{
    {"ar_minhop", "minhop"},
    {"ar_updn", "updn"},
    {"ar_ftree", "ftree"},
    {"ar_dor", "dor"},
    {"ar_torus", "torus-2QoS"},
    {"pqft", "ftree"},
    {"kdor-hc", "dor"},
    {"kdor-ghc", "dor"},
    {"dfp", "auto"},
    {"dfp2", "auto"},
    {"chain", "auto"},
}};

std::string_view static_equivalent(const Assignment& given, std::string_view word) {
  for (const auto& [vendors, ours] : static_equivalents) {
    if (!equal_ignoring_case(word, vendors)) continue;
    given.warn(word, fmt::format("{} is a vendor's engine; Weft routes with {}, statically",
                                 vendors, ours));
    return ours;
  }
  return word;
}

void add_engine(const Assignment& given, std::string_view word, RoutingSettings& routing) {
  if (auto engine = find_engine(static_equivalent(given, word))) {
    return routing.engines.push_back(std::move(*engine));
  }
  std::vector<std::string_view> known = engine_names();
  known.push_back(no_fallback);
  const auto closest = closest_word(word, known);
  given.refuse(
      word,
      fmt::format("'{:.40}' is not an engine; choose from {}", printable(word), engine_list()),
      closest ? fmt::format("did you mean '{}'?", *closest) : "");
}

}  // namespace

Value engines_value(RoutingSettings& routing) {
  const auto read = [&routing](const Assignment& given) {
    constexpr std::size_t most = 32;
    routing.engines.clear();
    routing.no_fallback = false;
    const auto words = split(given.text, ", \t");
    if (words.size() > most) {
      return given.refuse(words[most], fmt::format("the list must have at most {} engines", most));
    }
    for (const std::string_view word : words) {
      if (equal_ignoring_case(word, no_fallback)) {
        routing.no_fallback = true;
      } else if (!equal_ignoring_case(word, unset_value)) {
        add_engine(given, word, routing);
      }
    }
  };
  const auto show = [&routing] {
    std::vector<std::string_view> words;
    words.reserve(routing.engines.size() + 1);
    for (const Engine& engine : routing.engines) words.emplace_back(engine.name);
    if (routing.no_fallback) words.push_back(no_fallback);
    if (words.empty()) words.push_back(unset_value);
    return fmt::format("{}", fmt::join(words, ","));
  };
  return {read, show, "engines and no_fallback, with commas"};
}

std::string engine_list() { return fmt::format("{}", fmt::join(engine_names(), ", ")); }

}  // namespace weft
