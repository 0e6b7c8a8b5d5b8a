#include "control/answers/json.hpp"

#include <fmt/chrono.h>

#include "core/base/text.hpp"
#include "core/inspect/inventory/descriptions.hpp"

namespace weft::control {

std::string to_line(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

Json new_answer() { return {{"version", protocol_version}}; }

Json refusal_json(const Refused& refusal) {
  return {{"version", protocol_version}, {"error", refusal.what()}, {"code", refusal.code}};
}

Listing::Listing(std::string_view name)
    : text_(fmt::format(R"({{"version":{},"{}":[)", protocol_version, name)) {}

void Listing::add(const Json& row) {
  if (text_.back() != '[') text_ += ',';
  text_ += to_line(row);
}

Json place_json(std::string_view name, Guid guid, std::optional<PortNumber> port) {
  Json place;
  place["name"] = printable(name);
  place["guid"] = hex(guid);
  if (port) place["port"] = *port;
  if (!chassis_name(name).empty()) place["short_name"] = printable(short_name(name));
  return place;
}

Json node_json(const Topology& topology, NodeIndex node) {
  return place_json(topology.node(node).label(), topology.node(node).guid(), std::nullopt);
}

Json port_json(const Topology& topology, PortIndex port) {
  const Node& node = topology.node_of(port);
  return place_json(node.label(), node.guid(), topology.port(port).number);
}

Json location_json(const SourceLocation& where) {
  if (where.file.empty()) return nullptr;
  return {{"file", printable(where.file)}, {"line", where.line}};
}

Json diagnostics_json(const Diagnostics& diagnostics) {
  Json all = Json::array();
  for (const Diagnostic& each : diagnostics.all()) {
    all.push_back({{"severity", each.severity == Severity::error ? "error" : "warning"},
                   {"file", printable(each.where.file)},
                   {"line", each.where.line},
                   {"column", each.where.column},
                   {"cause", each.cause},
                   {"hint", each.hint},
                   {"text", each.to_string()}});
  }
  return all;
}

std::string utc_text(std::chrono::system_clock::time_point time) {
  const auto since = std::chrono::floor<std::chrono::microseconds>(time.time_since_epoch()).count();
  return fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(since / 1'000'000), since % 1'000'000);
}

}  // namespace weft::control
