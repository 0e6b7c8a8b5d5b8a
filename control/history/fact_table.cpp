#include "control/history/fact_table.hpp"

namespace weft::history {
namespace {

constexpr int facts_forgotten_at_once = 200;
constexpr std::string_view facts_mark = "facts begin";

Subject subject_in(const Rows& row) { return {std::string(row.text(0)), std::string(row.text(1))}; }

}  // namespace

Facts standing_facts(Database& database, std::string_view scope) {
  Facts facts;
  Rows row = database.query(
      "SELECT kind, subject, value FROM facts WHERE scope = ? AND until IS NULL", {scope});
  while (row.next()) facts[subject_in(row)] = row.text(2);
  return facts;
}

std::vector<Change> replace_facts(Database& database, std::string_view scope, Facts facts,
                                  Moment time, const std::string& user) {
  std::vector<Change> changes;
  for (auto& [subject, before] : standing_facts(database, scope)) {
    const auto after = facts.extract(subject);
    if (after && after.mapped() == before) continue;
    changes.push_back({subject, std::move(before), std::nullopt, time, user});
    if (after) changes.back().after = std::move(after.mapped());
  }
  for (auto& [subject, after] : facts)
    changes.push_back({subject, std::nullopt, std::move(after), time, user});
  for (const Change& change : changes) {
    const auto& [kind, name] = change.subject;
    if (change.before) {
      database.run(
          "UPDATE facts SET until = ?, ended_by = ? "
          "WHERE scope = ? AND until IS NULL AND kind = ? AND subject = ?",
          {time, user, scope, kind, name});
    }
    if (change.after) {
      database.run(
          "INSERT INTO facts(scope, kind, subject, value, since, made_by) VALUES(?, ?, ?, ?, ?, ?)",
          {scope, kind, name, *change.after, time, user});
    }
  }
  return changes;
}

bool forget_facts(Database& database, Moment before) {
  const Moment last{Moment::duration(database.number(
      "SELECT max(until) FROM (SELECT until FROM facts WHERE until < ? ORDER BY until LIMIT ?)",
      {before, facts_forgotten_at_once}))};
  if (database.run("DELETE FROM facts WHERE until <= ?", {last}) == 0) return false;
  note_facts_begin(database, last);
  return true;
}

std::vector<Change> changes_in(Database& database, TimeRange range) {
  // Each row is the end or the beginning of a fact, and a change of value is one of each.
  Rows row = database.query(R"(
      SELECT kind, subject, value, until AS time, 0 AS begins, ended_by FROM facts
      WHERE until > ?1 AND until <= ?2
      UNION ALL
      SELECT kind, subject, value, since, 1, made_by FROM facts
      WHERE since > 0 AND since > ?1 AND since <= ?2
      ORDER BY kind, subject, time, begins)",
                            {range.since, range.until});
  std::vector<Change> changes;
  while (row.next()) {
    const bool begins = row.number(4) != 0;
    if (Subject subject = subject_in(row); changes.empty() || changes.back().subject != subject) {
      changes.push_back({.subject = std::move(subject), .time = row.time(3)});
      if (!begins) changes.back().before = row.text(2);
    }
    Change& change = changes.back();
    change.after.reset();
    if (begins) change.after = row.text(2);
    if (std::exchange(change.time, row.time(3)) != row.time(3)) ++change.steps;
    change.user = row.text(5);
  }
  return changes;
}

Moment facts_begin(Database& database) {
  return Moment(Moment::duration(database.mark(facts_mark)));
}

void note_facts_begin(Database& database, Moment time) { database.raise_mark(facts_mark, time); }

}  // namespace weft::history
