#include "control/tap.hpp"

#include "control/answers/json.hpp"
#include "control/recorder/event_json.hpp"
#include "messages/events/traces.hpp"

namespace weft::control {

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
  if (reader.terms.after && !reader.terms.is_cut_short) resume(reader);
  if (!reader.terms.follow) reader.terms.topics.clear();
  return last_id_;
}

void Tap::resume(Reader& reader) {
  if (history_.empty()) return;
  // Any other position is of another run, so all events of this one follow it.
  std::uint64_t seen = *reader.terms.after - first_position();
  if (seen > history_.back()->event.sequence) seen = 0;
  if (const std::uint64_t oldest = history_.front()->event.sequence; oldest > seen + 1)
    lose(reader, oldest - seen - 1);
  for (const auto& entry : history_) {
    if (entry->event.sequence > seen) offer(entry, reader);
  }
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
  if (!reader.terms.backlog.empty()) return std::exchange(reader.terms.backlog, {});
  std::string lines;
  if (const std::uint64_t lost = std::exchange(reader.lost, 0))
    lines = fmt::format("{{\"version\":{},\"lost\":{}}}\n", protocol_version, lost);
  for (; !reader.queue.empty() && lines.size() < bytes; reader.queue.pop_front()) {
    Entry& entry = *reader.queue.front();
    if (entry.line.empty()) entry.line = event_json(entry.event, other_end(entry.event)) + '\n';
    lines += entry.line;
  }
  return lines;
}

}  // namespace weft::control
