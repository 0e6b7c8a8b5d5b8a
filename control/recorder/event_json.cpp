#include "control/recorder/event_json.hpp"

#include "control/answers/json.hpp"
#include "control/history/times.hpp"
#include "control/history/topics.hpp"

namespace weft::control {
namespace {

struct FieldJson {
  Json operator()(const Place& place) const {
    return place_json(place.description, place.guid, place.port);
  }
  Json operator()(const auto& value) const { return value; }
};

const std::uint64_t start_of_run = history::present().time_since_epoch().count();

}  // namespace

std::uint64_t first_position() { return start_of_run; }

std::string event_json(const Event& event, const std::optional<Place>& node) {
  Json json = new_answer();
  json["sequence"] = event.sequence;
  if (event.kind.topic <= last_hub_topic) json["position"] = first_position() + event.sequence;
  json["time"] = utc_text(event.time);
  json["source"] = event.source;
  json["generation"] = event.generation;
  json["topic"] = to_string(event.kind.topic);
  json["event"] = event.kind.name;
  json["severity"] = to_string(event.kind.severity);
  json["text"] = node ? event.text() + ", " + node->to_string() : event.text();
  Json& fields = json["fields"] = Json::object();
  for (const Field& field : event.fields())
    fields[std::string(field.name)] = std::visit(FieldJson{}, field.value);
  if (node) fields["node"] = FieldJson{}(*node);
  return to_line(json);
}

}  // namespace weft::control
