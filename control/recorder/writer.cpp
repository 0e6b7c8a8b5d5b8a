#include "control/recorder/writer.hpp"

#include "control/answers/fabric_state.hpp"
#include "control/recorder/event_json.hpp"
#include "core/fabric/discovery/losses.hpp"
#include "messages/events/history.hpp"

namespace weft::control {
namespace {

/// A transaction of this many stays small beside any limit of size.
constexpr std::size_t events_in_transaction = 1000;

history::EventRecord record_of(const Event& event) {
  history::EventRecord record{
      first_position() + event.sequence, std::chrono::floor<history::Moment::duration>(event.time),
      event.kind.severity, std::string(to_string(event.kind.topic)), event_json(event)};
  for (const Field& field : event.fields()) {
    if (const auto* place = std::get_if<Place>(&field.value)) record.places.push_back(*place);
  }
  return record;
}

}  // namespace

void HistoryWriter::write(HistoryWork& work, const std::function<void(Event)>& publish) {
  const auto polls = std::exchange(work.polls, {});
  while (!work.events.empty()) {
    std::vector<history::EventRecord> records;
    for (const Event& event : work.events | std::views::take(events_in_transaction))
      records.push_back(record_of(event));
    store_.add(records);
    work.events.erase(work.events.begin(), work.events.begin() + records.size());
  }
  if (work.lost > 0) publish(Event(HistoryGap{std::exchange(work.lost, 0)}));
  if (work.look) record(*work.look, publish);
  work.look.reset();
  for (const auto& poll : polls) store_.add(*poll);
}

void HistoryWriter::record(const DaemonLook& look, const std::function<void(Event)>& publish) {
  const SweepState& state = look.state;
  if (configuration_.lock() != state.configuration) {
    auto changes = store_.record(*state.configuration, look.user, look.time);
    if (!changes.empty()) publish(Event(ConfigurationChanged{std::move(changes), look.user}));
    configuration_ = state.configuration;
  }
  // In a first sweep the LIDs are not settled, and with its own link down the SM sees nothing.
  if (!state.topology || (state.sweeping && !state.view) || is_cut_off(*state.topology)) return;
  std::shared_ptr<const void> fabric = state.subnet;
  if (!fabric) fabric = state.topology;
  if (fabric_.lock() != fabric)
    store_.record(state.subnet ? *state.subnet : *subnet_as_found(state.topology), look.time);
  fabric_ = fabric;
  if (look.drains) store_.record(*look.drains, std::string(state.view->routes->engine), look.time);
}

}  // namespace weft::control
