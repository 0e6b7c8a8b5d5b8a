#pragma once

// The answers that come from a history, with or without a daemon.

#include "control/answers/request.hpp"
#include "control/history/sites.hpp"

namespace weft::history {

/// One request, and what is known beside the history.
struct Question {
  control::Request request;
  /// The fabric as it is. May be null.
  std::shared_ptr<const Subnet> subnet;
  Moment now;

  /// What the field `node` stands for, or nothing without it.
  std::optional<Sites> sites(Database& database) const;
  /// The field `limit`, which has a limit itself.
  std::size_t limit(std::size_t usual) const;
};

/// Gives the line that answers a question. It throws `Refused`, `BadName` and `DatabaseError`.
using Answerer = std::string (*)(Database&, const Question&);

std::string answer_history(Database& database, const Question& question);
std::string answer_diff(Database& database, const Question& question);
std::string answer_counters(Database& database, const Question& question);
std::string answer_top(Database& database, const Question& question);

// These two are for the page alone.

/// How many events of the severities `info`, `warning` and `error` fell into each part of a time.
std::string answer_timeline(Database& database, const Question& question);
/// By node GUID, a row for each port: its number, Gb/s sent, the link's Gb/s, errors, and ticks of
/// waiting in a second.
std::string answer_measures(Database& database, const Question& question);

/// An answer that has the members `since` and `until`.
Json answer_about(TimeRange range);
/// What an operator is told of a history that cannot be read.
control::Refused unreadable(const std::string& path, std::string_view cause);

}  // namespace weft::history
