// The commands that ask the history: a daemon's, or a file.

#include "apps/weft/client.hpp"
#include "apps/weft/commands.hpp"
#include "apps/weft/terminal.hpp"
#include "control/history/questions.hpp"
#include "control/history/times.hpp"
#include "core/base/text.hpp"
#include "core/services/health/counters.hpp"

namespace weft::cli {
namespace {

constexpr CommandOption until_option{"until", "TIME", "The end; by default now."};
constexpr CommandOption since_yesterday_option{"since", "TIME",
                                               "The beginning; by default a day before the end."};
constexpr CommandOption history_file_option{"file", "FILE",
                                            "Read this history, which no daemon has open."};

/// A command's own help, and then that on times.
std::string with_times(std::string_view details) {
  return std::string(details) +
         "A TIME is how long ago, such as 90m, 2h or 3d; or 14:00, 'yesterday 14:00', 2026-12-30 "
         "or\n"
         "'2026-12-30 14:00'. It is local time unless Z or an offset follows. Answers are in "
         "UTC.\n";
}

Json ask_about_past(const Invocation& invocation, std::string_view command,
                    history::Answerer answer) {
  Json request = request_for(command, invocation, {"severity", "limit", "by", "step"});
  // The daemon's time zone need not be the operator's.
  const history::Moment now = history::present();
  for (const char* end : {"since", "until"}) {
    if (invocation.has(end))
      request[end] = control::utc_text(history::parse_time(invocation.value(end), now));
  }
  if (invocation.has("topic")) request["topics"] = listed_values(invocation, "topic");
  if (!invocation.operands.empty())
    request[command == "counters" ? "port" : "node"] = invocation.operands.front();
  if (!invocation.has("file")) return Client(invocation, request).answer("asking");
  try {
    history::Database database(invocation.value("file"), history::Database::Access::read);
    return Json::parse(answer(database, {control::Request(control::to_line(request)), {}, now}));
  } catch (const history::DatabaseError& error) {
    throw history::unreadable(invocation.value("file"), error.what());
  }
}

std::string shown_range(const Json& answer) {
  return fmt::format("from {} to {}", shown_time(answer.at("since")),
                     shown_time(answer.at("until")));
}

void show_history(const Json& answer, std::ostream& out) {
  const Json& events = answer.at("events");
  if (answer.at("more")) {
    out << toned(Tone::faint,
                 fmt::format("The last {} only; --limit or --until shows earlier ones.",
                             counted(events.size(), "event")))
        << '\n';
  } else if (events.empty()) {
    out << "No events " << shown_range(answer) << ".\n";
  }
  for (const Json& event : events) out << shown_event(event) << '\n';
}

void show_changes(const Json& answer, std::ostream& out) {
  const std::size_t count = answer.at("count");
  out << fmt::format("{} {}{}\n", count == 0 ? "No changes" : counted(count, "change"),
                     shown_range(answer),
                     answer.at("complete") ? "" : "; the history reaches back no further");
  for (const Json& change : answer.at("changes")) {
    const std::string line = fmt::format(
        "{}  {:<8}  {}{}", shown_time(change.at("time")), shown(change, "kind"),
        shown(change, "text"), change.at("user").is_null() ? "" : ", by " + shown(change, "user"));
    out << toned(change.at("change") == "reverted" ? Tone::faint : Tone::plain, line) << '\n';
    for (const Json& each : change.value("removed_lines", Json()))
      out << toned(Tone::bad, "    - " + shown(each)) << '\n';
    for (const Json& each : change.value("added_lines", Json()))
      out << toned(Tone::good, "    + " + shown(each)) << '\n';
  }
  if (const std::size_t left = count - answer.at("changes").size(); left > 0)
    out << fmt::format("and {} more, which a greater --limit lists\n", left);
}

std::vector<std::string> with_usage_headings(std::vector<std::string> first) {
  first.insert(first.end(), {"SENT GB/S", "OF LINK", "RECEIVED GB/S", "WAIT/S", "ERRORS"});
  return first;
}

void add_usage_row(Table& table, std::vector<std::string> cells, const Json& usage,
                   const Json& link) {
  std::vector<std::string> errors;
  for (const PortCounter counter : all_port_counters) {
    const std::string name(to_string(counter));
    if (counts_errors(counter) && usage.at("counters").contains(name))
      errors.push_back(name + " " + shown(usage.at("counters").at(name)));
  }
  const double sent = usage.at("transmit_gbps");
  cells.insert(cells.end(),
               {fmt::format("{:.2f}", sent),
                link.at("gbps").is_null() ? "-" : shown_share(sent / link.at("gbps").get<double>()),
                fmt::format("{:.2f}", usage.at("receive_gbps").get<double>()),
                shown(usage, "wait_per_second"),
                errors.empty() ? "-" : fmt::format("{}", fmt::join(errors, ", "))});
  table.add(std::move(cells), errors.empty() ? Tone::plain : Tone::warning);
}

void show_counters(const Json& answer, std::ostream& out) {
  out << shown_place(answer.at("port"));
  if (!answer.at("peer").is_null())
    out << fmt::format(" to {}, {} Gb/s", shown_place(answer.at("peer")), shown(answer, "gbps"));
  if (answer.at("samples").empty()) {
    out << ": not measured " << shown_range(answer) << '\n';
    return;
  }
  Table table(with_usage_headings({"UNTIL", "SECONDS"}));
  const auto add = [&](std::string name, const Json& usage) {
    add_usage_row(table,
                  {std::move(name), fmt::format("{:.0f}", usage.at("seconds").get<double>())},
                  usage, answer);
  };
  for (const Json& sample : answer.at("samples")) add(shown_time(sample.at("until")), sample);
  add("all", answer.at("total"));
  table.print(out << '\n');
}

void show_top(const Json& answer, std::ostream& out) {
  if (answer.at("ports").empty()) {
    out << fmt::format("No port counted {} {}.\n", shown(answer, "by"), shown_range(answer));
    return;
  }
  Table table(with_usage_headings({"PORT", "PEER"}));
  for (const Json& port : answer.at("ports"))
    add_usage_row(table, {shown_place(port.at("port")), shown_place(port.at("peer"))}, port, port);
  table.print(out << fmt::format("By {} {}\n", shown(answer, "by"), shown_range(answer)));
}

Exit run_history(const Invocation& invocation) {
  print_answer(invocation, ask_about_past(invocation, "history", history::answer_history),
               show_history);
  return Exit::success;
}

Exit run_diff(const Invocation& invocation) {
  const Json answer = ask_about_past(invocation, "diff", history::answer_diff);
  print_answer(invocation, answer, show_changes);
  return answer.at("count") == 0 ? Exit::success : Exit::negative_answer;
}

Exit run_counters(const Invocation& invocation) {
  print_answer(invocation, ask_about_past(invocation, "counters", history::answer_counters),
               show_counters);
  return Exit::success;
}

Exit run_top(const Invocation& invocation) {
  print_answer(invocation, ask_about_past(invocation, "top", history::answer_top), show_top);
  return Exit::success;
}

}  // namespace

Command history_command() {
  static const std::string details =
      with_times("NODE may be a port, a glob or a host list, and may have left the fabric.\n");
  return {.name = "history",
          .operands = {"[NODE]"},
          .options = {since_yesterday_option,
                      until_option,
                      {"topic", "NAMES", "Only these topics. Repeatable, or with commas."},
                      {"severity", "LEVEL", "At least this; by default info. Traps are verbose."},
                      {"limit", "N", "The last N; by default 200, and at most 20000."},
                      history_file_option,
                      socket_option},
          .summary = "Show past events, also those of earlier runs.",
          .details = details,
          .examples = {"weft history --since 13:55 --until 14:10",
                       "weft history leaf-3/7 --since 7d --severity verbose"},
          .run = run_history};
}

Command diff_command() {
  static const std::string details = with_times(
      "It compares options, files, drains, nodes, links, speeds and LIDs at two times, and\n"
      "exits with 1 if anything has changed. For jobs and run-time partitions see weft history.\n");
  return {.name = "diff",
          .operands = {"[NODE]"},
          .options = {since_yesterday_option,
                      until_option,
                      {"limit", "N", "The first N; by default 200, and at most 20000."},
                      history_file_option,
                      socket_option},
          .summary = "Show what has changed in the configuration and the fabric.",
          .details = details,
          .examples = {"weft diff --since yesterday", "weft diff 'leaf-*' --since 7d --json"},
          .run = run_diff};
}

Command counters_command() {
  static const std::string details =
      with_times("The counters come from the performance manager: see perfmgr in opensm.conf.\n");
  return {.name = "counters",
          .operands = {"PORT"},
          .options = {{"since", "TIME", "The beginning; by default an hour before the end."},
                      until_option,
                      {"step", "LENGTH", "A row for each poll, or each 15m, 2h, 1d and so on."},
                      history_file_option,
                      socket_option},
          .summary = "Show a port's traffic and errors over time.",
          .details = details,
          .examples = {"weft counters leaf-3/7 --since 1d",
                       "weft counters host-9 --step 6h --since 7d"},
          .run = run_counters};
}

Command top_command() {
  static const std::string details =
      with_times("Traffic is what a port has sent, so each direction of a link is listed once.\n");
  return {.name = "top",
          .operands = {"[NODE]"},
          .options = {{"by", "MEASURE", "traffic, errors, wait, or a counter of perfquery."},
                      {"since", "TIME", "The beginning; by default only the last poll counts."},
                      until_option,
                      {"limit", "N", "The first N; by default 20, and at most 20000."},
                      history_file_option,
                      socket_option},
          .summary = "List the ports with the most traffic, errors or waiting.",
          .details = details,
          .examples = {"weft top --by errors --since 1d", "weft top 'spine-*' --by wait"},
          .run = run_top};
}

}  // namespace weft::cli
