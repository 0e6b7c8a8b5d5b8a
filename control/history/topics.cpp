#include "control/history/topics.hpp"

#include "control/answers/request.hpp"

namespace weft::control {
namespace {

/// The value up to `last` that has this name.
template <class Enum>
Enum value_named(std::string_view kind, std::string_view name, Enum last) {
  std::vector<std::string_view> names;
  for (unsigned value = 0; value <= raw(last); ++value)
    names.push_back(to_string(static_cast<Enum>(value)));
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw unknown_word("bad_request", kind, name, names);
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

Topic topic_named(std::string_view name, Topic last) { return value_named("topic", name, last); }

Severity severity_named(std::string_view name) {
  return value_named("severity", name, Severity::error);
}

}  // namespace weft::control
