#include "apps/weft/client.hpp"
#include "apps/weft/commands.hpp"
#include "apps/weft/terminal.hpp"
#include "core/base/text.hpp"

namespace weft::cli {
namespace {

void show_health_finding(const Json& finding, std::size_t rank, std::ostream& out) {
  const auto line = [&](std::string_view label, const std::string& text) {
    out << fmt::format("   {} {}\n", toned(Tone::faint, fmt::format("{:<9}", label)), text);
  };
  out << toned(Tone::bad, fmt::format("{}. {}", rank, shown(finding, "text")))
      << toned(Tone::faint, fmt::format(" [{}]", shown(finding, "kind"))) << '\n';
  line("Evidence", shown(finding, "evidence"));
  if (const Json& since = finding.at("since"); !since.is_null()) {
    const Json& last = finding.at("last_seen");
    const bool is_later = !last.is_null() && shown_time(last) != shown_time(since);
    line("Since", shown_time(since) + (is_later ? ", last seen " + shown_time(last) : ""));
  }
  if (const std::size_t count = finding.at("host_count"); count > 0) {
    const std::size_t more = count - finding.at("hosts").size();
    line("Hosts",
         shown_list(finding.at("hosts")) + (more > 0 ? fmt::format(" and {} more", more) : ""));
  }
  line("To do", shown(finding, "advice"));
  out << '\n';
}

/// What the findings rest on, and what cannot be seen.
void show_coverage(const Json& answer, std::ostream& out) {
  const Json& poll = answer.at("poll");
  if (!answer.at("perfmgr")) {
    out << toned(Tone::warning,
                 "No counters are read, so bit errors, discards and congestion go unseen.")
        << "\nStart weftd with --perfmgr, or put `perfmgr TRUE` in opensm.conf and run `weft "
           "reload`.\n";
  } else if (poll.is_null() || !poll.at("has_rates")) {
    out << fmt::format(
        "Rates take two polls, {} s apart. `weft health --poll` reads all ports now.\n",
        shown(answer, "period_seconds"));
  } else {
    out << fmt::format("The last poll read {}, and ended at {}.\n",
                       counted(poll.at("ports"), "port"), shown_time(poll.at("time")));
  }
  if (poll.is_null() || poll.at("stuck_counters") == 0) return;
  out << toned(Tone::warning,
               counted(poll.at("stuck_counters"), "counter is at its maximum, and counts no more.",
                       "counters are at their maximum, and count no more."))
      << "\n`perfmgr_clear_saturated TRUE` lets Weft clear such counters.\n";
}

void show_health(const Json& answer, std::ostream& out) {
  const Json& findings = answer.at("findings");
  std::size_t rank = 0;
  for (const Json& finding : findings) show_health_finding(finding, ++rank, out);
  out << (findings.empty() ? toned(Tone::good, "Nothing is found wrong.")
                           : counted(findings.size(), "finding") + ".")
      << '\n';
  show_coverage(answer, out);
}

Exit run_health(const Invocation& invocation) {
  const bool polls = invocation.has("poll");
  Json request = request_for(polls ? "poll" : "health", invocation);
  if (!invocation.operands.empty()) request["node"] = invocation.operands.front();
  const Json answer = Client(invocation, request).answer(polls ? "reading counters" : "asking");
  print_answer(invocation, answer, show_health);
  return answer.at("findings").empty() ? Exit::success : Exit::negative_answer;
}

}  // namespace

Command health_command() {
  return {
      .name = "health",
      .operands = {"[NODE]"},
      .options = {{"poll", "", "Read the counters of all ports first."}, socket_option},
      .summary = "Find bad cables, slow receivers and congestion, worst first.",
      .details =
          "Each finding has its evidence, the hosts that it affects, and what to do. With NODE,\n"
          "only those at that node are shown. Counters are read if weftd runs with --perfmgr.\n"
          "The exit status is 1 if anything is found.\n",
      .examples = {"weft health", "weft health --poll leaf-3"},
      .run = run_health};
}

}  // namespace weft::cli
