#include "control/api/ufm_calls.hpp"

#include <algorithm>
#include <charconv>

#include "control/answers/request.hpp"
#include "control/partition_edits.hpp"
#include "core/base/text.hpp"

namespace weft::control {
namespace {

using UfmAction = TenantEdit::Action;

/// A body is an object of values and lists of values.
constexpr int deepest_body = 2;
constexpr std::size_t most_body_fields = 32;

http::Failure bad_input(const std::string& cause) { return {400, cause}; }

std::optional<std::uint64_t> read_hex(std::string_view text) {
  if (equal_ignoring_case(text.substr(0, 2), "0x")) text.remove_prefix(2);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

/// Without its 0x, a key might as well be meant as decimal.
PKey read_ufm_pkey(std::string_view text) {
  const auto value = equal_ignoring_case(text.substr(0, 2), "0x") ? read_hex(text) : std::nullopt;
  if (!value || *value == 0 || *value > raw(default_pkey)) {
    throw bad_input(
        fmt::format("\"{:.40}\" is not a P_Key from 0x1 to 0x7fff", printable(text.substr(0, 40))));
  }
  return static_cast<PKey>(*value);
}

Guid read_ufm_guid(std::string_view text) {
  const auto value = read_hex(text);
  if (text.size() < 16 || text.size() > 20 || value.value_or(0) == 0) {
    throw bad_input(fmt::format("\"{}\" is not a port GUID of 16 hexadecimal digits",
                                printable(text.substr(0, 40))));
  }
  return Guid{*value};
}

/// The fields of a request's body. A null counts as absent.
class UfmBody {
 public:
  UfmBody(const http::Request& request, std::initializer_list<std::string_view> known) {
    // A browser sends other types across sites without asking.
    const std::string_view type = request.header("content-type");
    if (!equal_ignoring_case(trimmed(type.substr(0, type.find(';'))), "application/json"))
      throw http::Failure(415, "send the header Content-Type: application/json");
    std::size_t fields = 0;
    const auto limit = [&fields](int depth, Json::parse_event_t event, Json& /*parsed*/) {
      if (depth > deepest_body || (depth > 1 && event == Json::parse_event_t::object_start))
        throw bad_input("the body is nested too deeply");
      if (event == Json::parse_event_t::key && ++fields > most_body_fields)
        throw bad_input("the body has too many fields");
      return true;
    };
    fields_ = Json::parse(request.body, limit, false);
    if (!fields_.is_object()) throw bad_input("the body must be one JSON object, in UTF-8");
    // To pass over a misspelt "membership" would make full members.
    for (const auto& field : fields_.items()) {
      if (std::ranges::count(known, field.key()) == 0)
        throw bad_input(
            unknown_word("", "field", field.key(), {known.begin(), known.end()}).what());
    }
  }

  bool has(const char* name) const { return fields_.contains(name) && !fields_[name].is_null(); }

  std::string text(const char* name) const {
    if (!has(name) || !fields_[name].is_string()) throw must_be(name, "a string");
    return fields_[name];
  }

  std::vector<std::string> texts(const char* name) const {
    if (!has(name) || !fields_[name].is_array() ||
        !std::all_of(fields_[name].begin(), fields_[name].end(), std::mem_fn(&Json::is_string)))
      throw must_be(name, "a list of strings");
    return fields_[name];
  }

  std::optional<bool> flag(const char* name) const {
    if (!has(name)) return std::nullopt;
    if (!fields_[name].is_boolean()) throw must_be(name, "true or false");
    return fields_[name].get<bool>();
  }

  std::optional<double> number(const char* name) const {
    if (!has(name)) return std::nullopt;
    if (!fields_[name].is_number()) throw must_be(name, "a number");
    return fields_[name].get<double>();
  }

  static http::Failure must_be(std::string_view name, std::string_view what) {
    return bad_input(fmt::format("\"{}\" must be {}", name, what));
  }

 private:
  Json fields_;
};

void read_ufm_members(const UfmBody& body, TenantEdit& edit) {
  const std::vector<std::string> guids = body.texts("guids");
  std::vector<std::string> kinds{body.has("membership") ? body.text("membership") : "full"};
  if (body.has("memberships")) {
    kinds = body.texts("memberships");
    if (body.has("membership") || kinds.size() != guids.size())
      throw UfmBody::must_be("memberships",
                             "as long as \"guids\", and stand without \"membership\"");
  }
  for (const std::string& kind : kinds) {
    if (kind != "full" && kind != "limited")
      throw UfmBody::must_be("membership", "\"full\" or \"limited\"");
  }
  const bool index0 = body.flag("index0").value_or(false);
  for (std::size_t index = 0; index < guids.size(); ++index) {
    edit.members.push_back(
        {read_ufm_guid(guids[index]), kinds[std::min(index, kinds.size() - 1)] == "full", index0});
  }
}

void read_ufm_qos(const UfmBody& body, TenantEdit& edit) {
  if (const auto size = body.number("mtu_limit")) {
    if (*size != 2 && *size != 4) throw UfmBody::must_be("mtu_limit", "2 or 4");
    edit.mtu = *size == 2 ? Mtu::bytes_2048 : Mtu::bytes_4096;
  }
  if (const auto level = body.number("service_level")) {
    if (*level < 0 || *level >= sl_count || *level != static_cast<int>(*level))
      throw UfmBody::must_be("service_level", "a whole number from 0 to 15");
    edit.sl = static_cast<Sl>(static_cast<int>(*level));
  }
  if (const auto gigabits = body.number("rate_limit")) {
    edit.rate = rate_of_gigabits(*gigabits);
    if (!edit.rate) throw UfmBody::must_be("rate_limit", known_rates());
  }
}

UfmCall edit_call(UfmAction action, std::string_view pkey) {
  return {.kind = UfmCall::Kind::edit,
          .edit = {.action = action, .pkey = read_ufm_pkey(pkey), .follows_members = true}};
}

UfmCall call_with_body(UfmAction action, const UfmBody& body) {
  UfmCall call = edit_call(action, body.text("pkey"));
  TenantEdit& edit = call.edit;
  if (action != UfmAction::create && action != UfmAction::set) {
    read_ufm_members(body, edit);
  } else if (body.flag("index0").value_or(false)) {
    call.warnings.emplace_back("index0 is not kept for a partition: give it with its members");
  }
  if (body.has("partition_name")) edit.name = body.text("partition_name");
  edit.ipoib = body.flag("ip_over_ib");
  read_ufm_qos(body, edit);
  return call;
}

bool query_flag(const http::Request& request, std::string_view name) {
  const auto given = request.query.find(name);
  if (given == request.query.end() || equal_ignoring_case(given->second, "false")) return false;
  if (equal_ignoring_case(given->second, "true")) return true;
  throw UfmBody::must_be(name, "true or false");
}

/// The parts of the path that stand where its route has a `*`.
using UfmOperands = std::vector<std::string_view>;

UfmCall ask_for_partitions(const http::Request& request, const UfmOperands& operands) {
  UfmCall call{.kind = UfmCall::Kind::partitions,
               .with_guids = query_flag(request, "guids_data"),
               .with_qos = query_flag(request, "qos_conf")};
  if (!operands.empty()) call.pkey = read_ufm_pkey(operands[0]);
  return call;
}

UfmCall ask_for_ports(const http::Request& request, const UfmOperands& /*operands*/) {
  const auto type = request.query.find("sys_type");
  if (type != request.query.end() && !equal_ignoring_case(type->second, "Computer"))
    throw UfmBody::must_be("sys_type", "Computer, since only hosts' ports are listed");
  return {UfmCall::Kind::ports};
}

template <UfmCall::Kind kind>
UfmCall ask_for(const http::Request& /*request*/, const UfmOperands& /*operands*/) {
  return {kind};
}

template <UfmAction action>
UfmCall put_members(const http::Request& request, const UfmOperands& /*operands*/) {
  return call_with_body(action,
                        {request,
                         {"pkey", "guids", "index0", "ip_over_ib", "membership", "memberships",
                          "partition_name", "mtu_limit", "service_level", "rate_limit"}});
}

UfmCall create_empty(const http::Request& request, const UfmOperands& /*operands*/) {
  return call_with_body(UfmAction::create, {request,
                                            {"pkey", "partition_name", "index0", "ip_over_ib",
                                             "mtu_limit", "service_level", "rate_limit"}});
}

UfmCall set_qos(const http::Request& request, const UfmOperands& /*operands*/) {
  return call_with_body(UfmAction::set,
                        {request, {"pkey", "mtu_limit", "service_level", "rate_limit"}});
}

UfmCall remove_by_body(const http::Request& request, const UfmOperands& /*operands*/) {
  return call_with_body(UfmAction::remove, {request, {"pkey", "guids"}});
}

UfmCall remove_by_path(const http::Request& /*request*/, const UfmOperands& operands) {
  UfmCall call = edit_call(UfmAction::remove, operands[0]);
  for (const std::string_view guid : split(operands[1], ","))
    call.edit.members.push_back({read_ufm_guid(guid)});
  return call;
}

UfmCall delete_by_path(const http::Request& /*request*/, const UfmOperands& operands) {
  return edit_call(UfmAction::erase, operands[0]);
}

struct UfmRoute {
  std::string_view method;
  std::string_view path;
  UfmCall (*read)(const http::Request&, const UfmOperands&);
};

constexpr std::array<UfmRoute, 12> ufm_routes{{
    {"GET", "app/ufm_version", ask_for<UfmCall::Kind::version>},
    {"GET", "app/smconf", ask_for<UfmCall::Kind::settings>},
    {"GET", "resources/ports", ask_for_ports},
    {"GET", "resources/pkeys", ask_for_partitions},
    {"GET", "resources/pkeys/*", ask_for_partitions},
    {"POST", "resources/pkeys", put_members<UfmAction::add>},
    {"PUT", "resources/pkeys", put_members<UfmAction::replace>},
    {"POST", "resources/pkeys/add", create_empty},
    {"PUT", "resources/pkeys/qos_conf", set_qos},
    {"POST", "actions/remove_guids_from_pkey", remove_by_body},
    {"DELETE", "resources/pkeys/*/guids/*", remove_by_path},
    {"DELETE", "resources/pkeys/*", delete_by_path},
}};

std::optional<UfmOperands> match_route(std::string_view route,
                                       std::span<const std::string_view> parts) {
  const auto wanted = split(route, "/");
  if (wanted.size() != parts.size()) return std::nullopt;
  UfmOperands operands;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (wanted[index] == "*") {
      operands.push_back(parts[index]);
    } else if (wanted[index] != parts[index]) {
      return std::nullopt;
    }
  }
  return operands;
}

}  // namespace

UfmCall read_ufm_call(const http::Request& request) {
  const auto parts = split(request.path, "/");
  if (parts.empty() || (parts[0] != "ufmRest" && parts[0] != "ufmRestV3"))
    throw http::Failure(404, "the API is under /ufmRest and /ufmRestV3");
  std::vector<std::string_view> methods;
  for (const UfmRoute& route : ufm_routes) {
    const auto operands = match_route(route.path, std::span(parts).subspan(1));
    if (operands && route.method == request.method) return route.read(request, *operands);
    if (operands) methods.push_back(route.method);
  }
  if (methods.empty()) throw http::Failure(404, "Weft serves only UFM's calls for partitions");
  throw http::Failure(405, fmt::format("this path takes {}", fmt::join(methods, ", ")));
}

}  // namespace weft::control
