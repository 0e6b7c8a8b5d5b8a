// The answers about events and changes.

#include "control/history/event_table.hpp"
#include "control/history/facts.hpp"
#include "control/history/questions.hpp"
#include "control/history/times.hpp"
#include "control/history/topics.hpp"
#include "core/base/text.hpp"

namespace weft::history {
namespace {

constexpr std::size_t most_rows = 20'000;
constexpr std::chrono::days usual_look_back{1};
constexpr int timeline_parts = 120;

/// What an operator has changed comes first, and then what may have followed from it.
std::size_t rank_of(const Change& change) {
  constexpr std::array<std::string_view, 9> kinds{"option", "file", "routing", "drain", "disabled",
                                                  "switch", "host", "link",    "lid"};
  return std::ranges::find(kinds, change.subject.kind) - kinds.begin() +
         (change.before == change.after ? kinds.size() : 0);
}

bool concerns(const Change& change, const Sites& sites) {
  return std::ranges::any_of(split(change.subject.name), [&](std::string_view word) {
    const auto site = Site::parse(word);
    if (!site) return false;
    const auto first = sites.lower_bound({site->node});
    return first != sites.end() && first->node == site->node &&
           (first->port == Site::whole_node || site->port <= 0 || sites.contains(*site));
  });
}

}  // namespace

std::optional<Sites> Question::sites(Database& database) const {
  if (!request.has("node")) return std::nullopt;
  return find_sites(database, subnet.get(), request.text("node"));
}

std::size_t Question::limit(std::size_t usual) const {
  return request.number("limit", most_rows).value_or(usual);
}

Json answer_about(TimeRange range) {
  Json answer = control::new_answer();
  answer["since"] = control::utc_text(range.since);
  answer["until"] = control::utc_text(range.until);
  return answer;
}

control::Refused unreadable(const std::string& path, std::string_view cause) {
  return {"no_history", fmt::format("cannot read {}: {}", printable(path), cause)};
}

std::string answer_history(Database& database, const Question& question) {
  const control::Request& request = question.request;
  const TimeRange range = range_of(request, usual_look_back, question.now);
  EventFilter filter{Severity::info, request.texts("topics"), question.sites(database)};
  if (request.has("severity")) filter.least = control::severity_named(request.text("severity"));
  for (const std::string& topic : filter.topics)
    control::topic_named(topic, control::last_hub_topic);
  const std::size_t limit = question.limit(200);
  std::vector<std::string> events = latest_events(database, filter, range, limit + 1);

  Json answer = answer_about(range);
  answer["more"] = events.size() > limit;
  events.resize(std::min(events.size(), limit));
  if (!std::ranges::all_of(events, [](const std::string& event) { return Json::accept(event); }))
    throw Damage("an event makes no sense");
  std::string line = control::to_line(answer);
  line.pop_back();
  return fmt::format(R"({},"events":[{}]}})", line, fmt::join(events.rbegin(), events.rend(), ","));
}

std::string answer_timeline(Database& database, const Question& question) {
  const TimeRange range = range_of(question.request, usual_look_back, question.now);
  const auto part = (range.until - range.since) / timeline_parts + Moment::duration(1);
  std::vector<std::array<std::int64_t, 3>> counts(timeline_parts);
  Rows row = database.query(
      "SELECT (time - ?1) / ?3, severity - 2, count(*) FROM events "
      "WHERE time > ?1 AND time <= ?2 AND severity BETWEEN 2 AND 4 GROUP BY 1, 2",
      {range.since, range.until, part.count()});
  while (row.next()) counts.at(row.number(0)).at(row.number(1)) = row.number(2);
  Json answer = answer_about(range);
  answer["counts"] = counts;
  return control::to_line(answer);
}

std::string answer_diff(Database& database, const Question& question) {
  TimeRange range = range_of(question.request, usual_look_back, question.now);
  const bool is_complete = range.since >= facts_begin(database);
  range.since = std::clamp(facts_begin(database), range.since, range.until);
  const std::optional<Sites> sites = question.sites(database);
  std::vector<Change> changes = changes_in(database, range);
  std::erase_if(changes, [&](const Change& change) {
    return is_incidental(change) || (sites && !concerns(change, *sites));
  });
  std::ranges::stable_sort(
      changes, {}, [](const Change& change) { return std::pair(rank_of(change), change.time); });

  Json answer = answer_about(range);
  answer["complete"] = is_complete;
  answer["count"] = changes.size();
  changes.resize(std::min(changes.size(), question.limit(200)));
  Json& rows = answer["changes"] = Json::array();
  for (const Change& change : changes) rows.push_back(change_json(database, change));
  return control::to_line(answer);
}

}  // namespace weft::history
