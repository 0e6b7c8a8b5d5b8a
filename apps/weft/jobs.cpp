#include "apps/weft/jobs.hpp"

#include <charconv>

#include "apps/weft/changes.hpp"
#include "apps/weft/commands.hpp"
#include "apps/weft/terminal.hpp"
#include "config/text_file.hpp"
#include "control/answers/request.hpp"
#include "core/base/text.hpp"

namespace weft::cli {
namespace {

/// Escapes may double it, and it must still fit into a request.
constexpr std::size_t pairs_file_limit = control::Request::size_limit / 2;
constexpr std::size_t longest_hosts_cell = 48;

/// A whole number in decimal. What follows it is left in `text`.
std::optional<std::uint32_t> take_decimal(std::string_view& text) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  return error == std::errc{} ? std::optional(number) : std::nullopt;
}

std::uint64_t lifetime_in(const std::string& text) {
  const std::map<std::string_view, std::uint64_t> units{
      {"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
  std::string_view unit = text;
  const auto number = take_decimal(unit);
  if (number && units.contains(unit)) return *number * units.at(unit);
  throw Refused("bad_request",
                fmt::format("the lifetime \"{}\" is no time such as 90s, 30m, 12h or 7d", text));
}

void show_added_job(const Json& answer, std::ostream& out) {
  out << "Added the job " << shown(answer, "name") << ".\n";
  if (!answer.at("job").is_null()) show_job_gain(answer.at("job"), out);
  show_outcome(answer, out);
}

Exit run_job(const Invocation& invocation) {
  const std::vector<std::string>& words = invocation.operands;
  const bool adds = words[0] == "add" && words.size() == 3;
  const bool removes = words[0] == "remove" && words.size() == 2 && !invocation.has("pattern") &&
                       !invocation.has("lifetime");
  if (!adds && !removes)
    throw Refused("bad_request", "write `weft job add NAME HOSTLIST` or `weft job remove NAME`");
  Json request = request_for(adds ? "job_add" : "job_remove", invocation);
  request["name"] = words[1];
  if (removes) {
    return change(invocation, request, "rerouting", [](const Json& answer, std::ostream& out) {
      out << "Removed the job " << shown(answer, "name") << ".\n";
      show_outcome(answer, out);
    });
  }
  request["hosts"] = words[2];
  add_pattern(invocation, request);
  if (invocation.has("lifetime")) request["lifetime"] = lifetime_in(invocation.value("lifetime"));
  return change(invocation, request, "fitting", show_added_job);
}

void show_jobs(const Json& answer, std::ostream& out) {
  Table table(
      {"JOB", "PATTERN", "SERVERS", "RAILS", "PLAIN", "FITTED", "ENTRIES", "UNTIL", "HOSTS"});
  for (const Json& job : answer.at("jobs")) {
    std::string hosts = shown(job, "hosts");
    if (hosts.size() > longest_hosts_cell) hosts = hosts.substr(0, longest_hosts_cell - 3) + "...";
    table.add(
        {shown(job, "name"), shown(job, "pattern"), shown(job, "servers"), shown(job, "rails"),
         shown_share(job.at("plain_speed")), shown_share(job.at("speed")), shown(job, "entries"),
         job.at("until").is_null() ? "-" : shown_time(job.at("until")), hosts},
        job.at("fitted") && job.at("ports_away") == 0 ? Tone::plain : Tone::warning);
  }
  if (answer.at("jobs").empty()) {
    out << "There are no jobs.\n";
  } else {
    table.print(out);
  }
  for (const Json& job : answer.at("jobs")) {
    if (job.at("ports_away") == 0) continue;
    out << fmt::format("{} of {} not in the fabric.\n", counted(job.at("ports_away"), "port"),
                       shown(job, "name") + (job.at("ports_away") == 1 ? " is" : " are"));
  }
  if (!answer.at("refusal").is_null())
    out << "Routes cannot be fitted to jobs: " << shown(answer, "refusal") << ".\n";
}

Exit run_jobs(const Invocation& invocation) {
  print_answer(invocation, Client(invocation, request_for("jobs", invocation)).answer(), show_jobs);
  return Exit::success;
}

Exit run_place(const Invocation& invocation) {
  std::string_view rest = invocation.operands.front();
  const auto count = take_decimal(rest);
  if (!count || !rest.empty())
    throw Refused("bad_request", fmt::format("\"{}\" is no count", invocation.operands.front()));
  Json request = request_for("place", invocation, {"from"});
  request["count"] = *count;
  print_answer(
      invocation, Client(invocation, request).answer(),
      [](const Json& answer, std::ostream& out) { out << shown(answer, "hosts") << '\n'; });
  return Exit::success;
}

}  // namespace

void add_pattern(const Invocation& invocation, Json& request) {
  constexpr std::string_view with_file = "pairs=";
  if (!invocation.has("pattern")) return;
  const std::string& pattern = invocation.value("pattern");
  request["pattern"] = pattern;
  if (!pattern.starts_with(with_file)) return;
  // The daemon reads no file for a scheduler's user, so it gets the text.
  Diagnostics diagnostics;
  const auto text = read_text_file(pattern.substr(with_file.size()), diagnostics, pairs_file_limit);
  if (!text) throw Refused("bad_input", std::string(trimmed(diagnostics.to_string())));
  request["pattern"] = "pairs";
  request["pairs_file"] = text->name();
  request["pairs"] = text->text();
}

void show_job_gain(const Json& job, std::ostream& out) {
  const double plain = job.at("plain_speed");
  const double fitted = job.at("speed");
  out << fmt::format("  Traffic: {} among {} on {}, {}\n", shown(job, "pattern"),
                     counted(job.at("servers"), "server"), counted(job.at("rails"), "rail"),
                     counted(job.at("flows"), "flow"))
      << fmt::format(
             "  Predicted speed: {} of its full rate, {:.2f} times that on the plain routes\n",
             shown_share(fitted), fitted / plain)
      << fmt::format("  Moved: {}\n", counted(job.at("entries"), "LFT entry", "LFT entries"));
}

void show_planned_jobs(const Json& plan, std::ostream& out) {
  if (plan.contains("job")) show_job_gain(plan.at("job"), out << "\nThe new job:\n");
  if (!plan.contains("jobs")) return;
  Table table({"JOB", "BEFORE", "AFTER"}, "  ");
  for (const Json& job : plan.at("jobs")) {
    table.add({shown(job, "name"), shown_share(job.at("before")), shown_share(job.at("after"))},
              job.at("after") < job.at("before") ? Tone::warning : Tone::plain);
  }
  table.print(out << "\nThe speed of running jobs:\n");
}

Command job_command() {
  return {.name = "job",
          .operands = {"add|remove", "NAME", "[HOSTLIST]"},
          .options = {pattern_option,
                      {"lifetime", "TIME", "Remove the job after this long, such as 30m or 12h."},
                      socket_option},
          .summary = "Fit the routes to a job's traffic, or take the job away.",
          .details =
              "A ring or a tree follows the order of HOSTLIST, on each rail of its servers. Only\n"
              "routes to those hosts move, and none that a running job uses. The exit status is 1\n"
              "if the engine cannot be steered, the name is taken, or there is no such job.\n",
          .examples = {"weft job add train 'gpu[001-064]' --pattern ring --lifetime 12h",
                       "weft job add halo 'node[1-8]' --pattern pairs=halo.txt",
                       "weft job remove train"},
          .run = run_job};
}

Command jobs_command() {
  return {
      .name = "jobs",
      .options = {socket_option},
      .summary = "List the jobs that routes are fitted to.",
      .details =
          "PLAIN and FITTED are the share of its full rate that a job's busiest link leaves\n"
          "it, without and with the fitted routes. ENTRIES counts the LFT entries that moved.\n",
      .examples = {"weft jobs"},
      .run = run_jobs};
}

Command place_command() {
  return {
      .name = "place",
      .operands = {"COUNT"},
      .options = {{"from", "HOSTLIST", "Choose among these. By default among all servers."},
                  socket_option},
      .summary = "Suggest the hosts, and their order, that a job would run best on.",
      .details =
          "It prints a host list in the order of a ring, and reserves nothing. Hosts of running\n"
          "jobs are left out. The exit status is 1 if too few remain.\n",
      .examples = {"weft place 16 --from 'gpu[001-128]'", "weft job add train $(weft place 16)"},
      .run = run_place};
}

}  // namespace weft::cli
