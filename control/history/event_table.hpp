#pragma once

#include "control/history/sites.hpp"
#include "messages/event.hpp"

namespace weft::history {

/// An event as it is stored.
struct EventRecord {
  std::uint64_t position = 0;
  Moment time;
  Severity severity = Severity::info;
  std::string topic;
  /// As the tap sends it, without the line end.
  std::string json;
  std::vector<Place> places;
};

/// An empty list lets everything through.
struct EventFilter {
  Severity least = Severity::debug;
  std::vector<std::string> topics;
  /// A port also has the events of its whole node.
  std::optional<Sites> sites;
};

/// For how long events below the severity `info` are kept.
inline constexpr std::chrono::days verbose_events_kept{7};

void add_event(Database& database, const EventRecord& event);
/// Forgets a few of the verbose events from before a time. False if there were none.
bool forget_verbose_events(Database& database, Moment before);
/// Forgets a few of the oldest events. Returns the time of the last, or nothing if there were none.
std::optional<Moment> forget_oldest_events(Database& database);

/// The JSON of the last `most` events that fit, the latest first.
std::vector<std::string> latest_events(Database& database, const EventFilter& filter,
                                       TimeRange range, std::size_t most);

/// What a subscriber of the tap has missed.
struct Backlog {
  /// With their line ends.
  std::string lines;
  /// That of the last event to have been looked at, whether or not it fitted.
  std::uint64_t position = 0;
  /// Whether the history reaches back to the position that was asked for.
  bool is_complete = false;
  /// Whether it was cut short.
  bool has_more = false;
};

/// The first `most` events that fit, of those that followed the one at a position.
Backlog events_after(Database& database, const EventFilter& filter, std::uint64_t position,
                     std::size_t most);

}  // namespace weft::history
