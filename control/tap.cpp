#include "control/tap.hpp"

#include "control/answers/json.hpp"
#include "messages/events/traces.hpp"

namespace weft::control {
namespace {

struct FieldJson {
  Json operator()(const Place& place) const {
    return place_json(place.description, place.guid, place.port);
  }
  Json operator()(const auto& value) const { return value; }
};

std::string event_line(const Event& event, const std::optional<Place>& node) {
  Json json = new_answer();
  json["sequence"] = event.sequence;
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
  return to_line(json) + '\n';
}

}  // namespace

std::optional<Tap::Id> Tap::subscribe(TapTerms terms) {
  const auto traces = [](const auto& each) { return each.second.terms.traces(); };
  if (terms.traces() && std::cmp_equal(std::ranges::count_if(readers_, traces), most_tracers))
    return std::nullopt;
  Reader& reader = readers_[++last_id_];
  reader.terms = std::move(terms);
  for (const auto& entry : history_ | std::views::reverse) {
    if (reader.queue.size() == reader.terms.history) break;
    if (passes(*entry, reader.terms)) reader.queue.push_front(entry);
  }
  if (!reader.terms.follow) reader.terms.topics.clear();
  return last_id_;
}

bool Tap::wants(Topic topic) const {
  return std::ranges::any_of(
      readers_, [&](const auto& each) { return each.second.terms.topics.contains(topic); });
}

void Tap::publish(TapInbox::Batch batch) {
  for (Event& event : batch.events) {
    const auto entry = std::make_shared<Entry>(Entry{std::move(event)});
    if (stream_of(entry->event.kind.topic) == Stream::hub) {
      history_.push_back(entry);
      if (history_.size() > TapTerms::history_size) history_.pop_front();
    }
    for (auto& [id, reader] : readers_) offer(entry, reader);
  }
  for (auto& [id, reader] : readers_) {
    for (const Topic topic : reader.terms.topics) {
      // The hub's topics come first, and share one count.
      if (stream_of(topic) != Stream::hub || topic == *reader.terms.topics.begin())
        lose(reader, batch.lost[raw(stream_of(topic))]);
    }
  }
}

std::optional<Place> Tap::other_end(const Event& event) const {
  const auto* mad = subnet_ ? event.as<MadSeen>() : nullptr;
  const NodeIndex node = mad == nullptr ? no_node : mad->other_end(*subnet_);
  if (node == no_node) return std::nullopt;
  return Place::of_node(*subnet_->topology, node);
}

bool Tap::passes(Entry& entry, const TapTerms& terms) const {
  if (!terms.admits(entry.event.kind)) return false;
  if (!terms.filters_nodes()) return true;
  if (stream_of(entry.event.kind.topic) != Stream::hub) {
    const auto node = other_end(entry.event);
    return node && terms.admits(*node);
  }
  if (!entry.places) {
    entry.places.emplace();
    for (const Field& field : entry.event.fields()) {
      if (const auto* place = std::get_if<Place>(&field.value)) entry.places->push_back(*place);
    }
  }
  return std::ranges::any_of(*entry.places, [&](const Place& each) { return terms.admits(each); });
}

void Tap::offer(const std::shared_ptr<Entry>& entry, Reader& reader) {
  if (!passes(*entry, reader.terms)) return;
  reader.queue.push_back(entry);
  if (reader.queue.size() <= (reader.terms.traces() ? trace_queue_size : queue_size)) return;
  reader.queue.pop_front();
  lose(reader, 1);
}

void Tap::lose(Reader& reader, std::uint64_t count) {
  reader.lost += count;
  lost_ += count;
}

std::string Tap::take(Id id, std::size_t bytes) {
  Reader& reader = readers_.at(id);
  std::string lines;
  if (const std::uint64_t lost = std::exchange(reader.lost, 0))
    lines = fmt::format("{{\"version\":{},\"lost\":{}}}\n", protocol_version, lost);
  for (; !reader.queue.empty() && lines.size() < bytes; reader.queue.pop_front()) {
    Entry& entry = *reader.queue.front();
    if (entry.line.empty()) entry.line = event_line(entry.event, other_end(entry.event));
    lines += entry.line;
  }
  return lines;
}

}  // namespace weft::control
