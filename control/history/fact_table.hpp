#pragma once

// What the fabric and the configuration were like at any time, as facts with a beginning and an
// end. Events would not do: none are told while the daemon is down, and only so many in a sweep.

#include <map>

#include "control/history/database.hpp"

namespace weft::history {

/// What a fact is about. All texts of facts are safe to print, but for the line ends in a file.
struct Subject {
  std::string kind;
  /// An option, or sites with spaces between.
  std::string name;

  auto operator<=>(const Subject&) const = default;
};

using Facts = std::map<Subject, std::string>;

/// How the value of one subject differs between two times. It is absent while there is none.
struct Change {
  Subject subject;
  std::optional<std::string> before;
  std::optional<std::string> after;
  /// Of the last step on the way. The user is empty if unknown.
  Moment time;
  std::string user;
  /// How often it has changed meanwhile.
  unsigned steps = 1;
};

/// The facts that hold now, of a scope: a set that is always replaced as one.
Facts standing_facts(Database& database, std::string_view scope);
/// Makes these the facts of a scope from a time on, and returns what that has changed.
std::vector<Change> replace_facts(Database& database, std::string_view scope, Facts facts,
                                  Moment time, const std::string& user = {});
/// Forgets a few of the facts that ended before a time. False if there were none.
bool forget_facts(Database& database, Moment before);

/// Everything that has changed, also if it has changed back.
std::vector<Change> changes_in(Database& database, TimeRange range);
/// From when on all changes are known.
Moment facts_begin(Database& database);
void note_facts_begin(Database& database, Moment time);

}  // namespace weft::history
