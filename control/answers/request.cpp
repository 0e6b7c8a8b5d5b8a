#include "control/answers/request.hpp"

#include "core/base/text.hpp"

namespace weft::control {
namespace {

/// A request is an object of values and lists of values.
constexpr int deepest_nesting = 2;

Refused bad_field(std::string_view field, std::string_view wanted) {
  return {"bad_request", fmt::format("\"{}\" must be {}", field, wanted)};
}

}  // namespace

Request::Request(std::string_view line) {
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    if (depth > deepest_nesting) throw Refused("bad_request", "the request is nested too deeply");
    return true;
  };
  body_ = Json::parse(line, limit_depth, false);
  if (line.size() > usual_size_limit && !has("pairs"))
    throw Refused("too_large", fmt::format("a request has at most {} bytes", usual_size_limit));
  if (!body_.is_object())
    throw Refused("bad_request", "a request is one JSON object on one line, in UTF-8");
  if (!has("version") || body_["version"] != protocol_version) {
    throw Refused(
        "bad_version",
        fmt::format("this daemon speaks version {0}: send \"version\": {0}", protocol_version));
  }
  command_ = text("command");
}

void Request::allow_only(std::span<const std::string_view> fields) const {
  for (const auto& item : body_.items()) {
    const std::string& key = item.key();
    if (key != "version" && key != "command" && std::ranges::count(fields, key) == 0)
      throw unknown_word("bad_request", "field", key, fields);
  }
}

bool Request::flag(const char* field) const {
  if (!has(field)) return false;
  if (!body_[field].is_boolean()) throw bad_field(field, "true or false");
  return body_[field];
}

std::string Request::text(const char* field) const {
  if (!has(field) || !body_[field].is_string()) throw bad_field(field, "a string");
  return body_[field];
}

std::vector<std::string> Request::texts(const char* field) const {
  std::vector<std::string> all;
  if (!has(field)) return all;
  const Json& given = body_[field];
  if (given.is_object() || !std::all_of(given.begin(), given.end(), std::mem_fn(&Json::is_string)))
    throw bad_field(field, "a list of strings");
  for (const Json& each : given) all.push_back(each);
  return all;
}

std::optional<std::uint64_t> Request::number(const char* field, std::uint64_t most) const {
  if (!has(field)) return std::nullopt;
  const Json& given = body_[field];
  std::optional<std::uint64_t> value;
  if (given.is_number_unsigned()) value = given.get<std::uint64_t>();
  if (given.is_string()) value = parse_number(given.get_ref<const std::string&>());
  if (!value || *value > most) throw bad_field(field, fmt::format("a number from 0 to {}", most));
  return value;
}

Refused unknown_word(std::string code, std::string_view kind, std::string_view word,
                     std::span<const std::string_view> known) {
  word = word.substr(0, 80);
  std::string advice;
  if (const auto close = closest_word(word, known)) {
    advice = fmt::format("; did you mean {}?", *close);
  } else if (!known.empty()) {
    advice = fmt::format("; there are: {}", fmt::join(known, ", "));
  }
  return {std::move(code), fmt::format("there is no {} \"{}\"{}", kind, printable(word), advice)};
}

}  // namespace weft::control
