#include "control/history/event_table.hpp"

namespace weft::history {
namespace {

static_assert(raw(Severity::info) == 2 && raw(Severity::error) == 4, "these numbers are stored");

constexpr int events_forgotten_at_once = 200;
/// A subscriber may have seen this many events that a crash then kept from being stored.
constexpr std::uint64_t most_unstored_events = 65'536;
constexpr std::string_view verbose_mark = "last forgotten verbose event";
constexpr std::string_view event_mark = "last forgotten event";

/// A statement takes a list as JSON.
std::string sites_text(const EventFilter& filter) {
  std::string text;
  for (const Site& site : filter.sites.value_or(Sites())) {
    text += fmt::format("{}[{},{}]", text.empty() ? "" : ",", static_cast<std::int64_t>(site.node),
                        site.port);
  }
  return '[' + text + ']';
}

std::string topics_text(const EventFilter& filter) { return control::to_line(filter.topics); }

// In these, ?1 is the severity, ?2 the topics and ?3 the sites.
const std::string fits_kind =
    " severity >= ?1 AND (?2 = '[]' OR topic IN (SELECT value FROM json_each(?2))) ";
const std::string fits_sites = R"(
    id IN (SELECT event FROM json_each(?3) CROSS JOIN mentions ON node = json_extract(value, '$[0]')
           WHERE port < 0 OR json_extract(value, '$[1]') IN (-1, port)) )";

/// Whether one of the events after `seen`, up to `last`, says that others were dropped.
bool has_gap(Database& database, std::int64_t seen, std::int64_t last) {
  return database.number(R"(SELECT 1 FROM events NOT INDEXED WHERE id > ? AND id <= ?
                            AND topic = 'daemon' AND instr(json, '"event":"history_gap"'))",
                         {seen, last}) != 0;
}

}  // namespace

void add_event(Database& database, const EventRecord& event) {
  database.run("INSERT INTO events(position, time, severity, topic, json) VALUES(?, ?, ?, ?, ?)",
               {event.position, event.time, raw(event.severity), event.topic, event.json});
  for (const Place& place : event.places) {
    database.run("INSERT OR IGNORE INTO mentions SELECT max(id), ?, ? FROM events",
                 {place.guid, place.port ? *place.port : Site::whole_node});
    if (!place.description.empty()) name_node(database, place.guid, place.description);
  }
}

bool forget_verbose_events(Database& database, Moment before) {
  static const std::string oldest =
      "(SELECT id FROM events INDEXED BY verbose_events WHERE severity < 2 AND time < ? "
      "ORDER BY time LIMIT ?)";
  static const std::string find = "SELECT max(id) FROM " + oldest;
  static const std::string forget = "DELETE FROM events WHERE id IN " + oldest;
  const std::int64_t last = database.number(find.c_str(), {before, events_forgotten_at_once});
  if (last == 0) return false;
  database.raise_mark(verbose_mark, last);
  return database.run(forget.c_str(), {before, events_forgotten_at_once}) > 0;
}

std::optional<Moment> forget_oldest_events(Database& database) {
  const std::int64_t last =
      database.number("SELECT max(id) FROM (SELECT id FROM events ORDER BY id LIMIT ?)",
                      {events_forgotten_at_once});
  if (last == 0) return std::nullopt;
  const Moment time{
      Moment::duration(database.number("SELECT time FROM events WHERE id = ?", {last}))};
  database.raise_mark(event_mark, last);
  database.run("DELETE FROM events WHERE id <= ?", {last});
  return time;
}

std::vector<std::string> latest_events(Database& database, const EventFilter& filter,
                                       TimeRange range, std::size_t most) {
  static const std::string begin = "SELECT json FROM events WHERE" + fits_kind;
  static const std::string of_all =
      begin + "AND time > ?4 AND time <= ?5 ORDER BY time DESC, id DESC LIMIT ?6";
  // The plus keeps SQLite from going through all events by their time.
  static const std::string of_sites = begin + "AND +time > ?4 AND +time <= ?5 AND" + fits_sites +
                                      "ORDER BY +time DESC, id DESC LIMIT ?6";
  std::vector<std::string> events;
  Rows row = database.query(
      (filter.sites ? of_sites : of_all).c_str(),
      {raw(filter.least), topics_text(filter), sites_text(filter), range.since, range.until, most});
  while (row.next()) events.emplace_back(row.text(0));
  return events;
}

Backlog events_after(Database& database, const EventFilter& filter, std::uint64_t position,
                     std::size_t most) {
  // Positions rise within a run of the daemon, but a clock that is set back can reorder the runs.
  std::int64_t seen = 0;
  Backlog backlog{.position = position};
  if (Rows row = database.query(
          "SELECT id, position FROM events WHERE position <= ? ORDER BY position DESC LIMIT 1",
          {position});
      row.next()) {
    seen = row.number(0);
    backlog.is_complete = position - row.number(1) <= most_unstored_events;
  } else {
    backlog.is_complete = position == 0 && database.mark(event_mark) == 0;
  }
  if (filter.least < Severity::info && database.mark(verbose_mark) > seen)
    backlog.is_complete = false;

  static const std::string sql =
      "SELECT position, json, id FROM events NOT INDEXED WHERE id > ?4 AND" + fits_kind +
      "AND (NOT ?5 OR" + fits_sites + ") ORDER BY id";
  std::int64_t last = database.number("SELECT max(id) FROM events");
  Rows row = database.query(sql.c_str(), {raw(filter.least), topics_text(filter),
                                          sites_text(filter), seen, filter.sites.has_value()});
  for (std::size_t count = 0; !backlog.has_more && row.next(); ++count) {
    backlog.has_more = count == most;
    if (backlog.has_more) {
      last = row.number(2) - 1;
    } else {
      (backlog.lines += row.text(1)) += '\n';
    }
  }
  if (last <= seen) return backlog;
  backlog.position =
      database.number("SELECT position FROM events WHERE id <= ? ORDER BY id DESC LIMIT 1", {last});
  if (has_gap(database, seen, last)) backlog.is_complete = false;
  return backlog;
}

}  // namespace weft::history
