#include <array>

#include "apps/weft/client.hpp"
#include "apps/weft/commands.hpp"
#include "apps/weft/report_contents.hpp"
#include "apps/weft/terminal.hpp"
#include "config/loader.hpp"
#include "control/answers/report/report_basis.hpp"
#include "core/base/text.hpp"

namespace weft::cli {
namespace {

/// The switches come first, so that their pseudonyms say what they are.
constexpr std::array reported_commands{"switches", "status",     "nodes",  "servers",
                                       "links",    "partitions", "groups", "qos",
                                       "cabling",  "health",     "jobs"};
constexpr unsigned reported_events = 4096;
constexpr const char* reported_time = "30d";

/// Without a daemon, its options say where its files are. They may be why it does not start.
Json basis_from_options(const Invocation& invocation) {
  CommandLine line;
  if (invocation.has("config")) line.config_path = invocation.value("config");
  Diagnostics shown_by_weftd;
  return control::report_basis(load_options(line, shown_by_weftd).value_or(Options()),
                               line.config_path);
}

Json recent_events(const Invocation& invocation) {
  Json request = request_for("tap", invocation);
  request["history"] = reported_events;
  request["follow"] = false;
  Client client(invocation, request);
  client.answer("asking");
  Json events = Json::array();
  while (const auto line = client.next_line()) events.push_back(Json::parse(*line));
  return events;
}

void add_answers(const Invocation& invocation, ReportContents& contents) {
  const auto ask = [&](const char* command, const Json& fields) {
    Json request = request_for(command, invocation);
    request.update(fields);
    try {
      contents.add_answer(command, Client(invocation, request).answer("asking"));
    } catch (const Refused& refusal) {
      // A standby refuses some, and its reason belongs in the report.
      contents.add_answer(command, control::refusal_json(refusal));
    }
  };
  for (const char* command : reported_commands) ask(command, Json::object());
  ask("history", {{"since", reported_time}, {"limit", 20'000}});
  ask("top", {{"since", reported_time}, {"by", "errors"}, {"limit", 200}});
  // It quotes lines that the files have lost, whose names would get no pseudonym.
  if (!invocation.has("anonymize")) ask("diff", {{"since", reported_time}});
  contents.add_answer("events", recent_events(invocation));
}

ReportContents gather_report(const Invocation& invocation) {
  Json basis;
  std::string why_not;
  try {
    if (!invocation.has("config"))
      basis = Client(invocation, request_for("report", invocation)).answer("asking");
  } catch (const Refused& refusal) {
    if (refusal.code == "forbidden") throw;
    why_not = refusal.what();
  }
  const bool has_daemon = !basis.is_null();
  if (!has_daemon) basis = basis_from_options(invocation);
  if (invocation.has("anonymize") && !basis.contains("topology"))
    throw Refused("not_ready", "--anonymize needs a weftd that knows the fabric, for its names");
  if (invocation.has("log")) basis["log"] = invocation.value("log");
  ReportContents contents(std::move(basis), invocation.has("anonymize"));
  if (!why_not.empty()) contents.lacks("the fabric and the daemon's answers: " + why_not);
  if (has_daemon) add_answers(invocation, contents);
  contents.read_files();
  return contents;
}

void show_report(const Json& answer, std::ostream& out) {
  out << fmt::format("Wrote {} with {}. Secret keys are removed, and names are {}.\n",
                     shown(answer, "path"), counted(answer.at("files").size(), "file"),
                     answer.at("anonymized") ? "replaced" : "kept");
  for (const Json& sentence : answer.at("left_out"))
    out << toned(Tone::warning, "Left out: " + shown(sentence)) << '\n';
}

Exit run_report(const Invocation& invocation) {
  const std::string& path = invocation.operands.front();
  if (!is_report_name(path)) throw Refused("bad_request", "the file's name must end in .tar.gz");
  if (invocation.has("config") && !file_exists(invocation.value("config")))
    throw Refused("bad_input", invocation.value("config") + ": no such file");
  ReportContents contents = gather_report(invocation);
  Json answer = control::new_answer();
  answer["path"] = printable(path);
  answer["anonymized"] = invocation.has("anonymize");
  answer["left_out"] = contents.lacking();
  const ArchiveFiles files = std::move(contents).finish();
  for (const auto& [name, text] : files) answer["files"].push_back(name);
  if (const auto error = write_file_atomically(path, pack_report(files), Readers::owner))
    throw Refused("bad_output", fmt::format("cannot write {}: {}", path, error.message()));
  print_answer(invocation, answer, show_report);
  return answer.at("left_out").empty() ? Exit::success : Exit::done_in_part;
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .operands = {"FILE.tar.gz"},
          .options = {{"anonymize", "", "Replace the names of nodes, partitions and users."},
                      {"log", "FILE", "Take this log, and not the one that the options name."},
                      {"config", "FILE", "Ask no daemon, and find the files by this opensm.conf."},
                      socket_option},
          .summary = "Write one archive for a bug report, with no secret key in it.",
          .details =
              "It holds the versions, configuration, topology, stored state, history and log.\n"
              "`weft-sim serve FILE.tar.gz` simulates the fabric in it. The exit status is 3 if\n"
              "something had to be left out.\n",
          .examples = {"weft report fault.tar.gz", "weft report fault.tar.gz --anonymize"},
          .run = run_report};
}

}  // namespace weft::cli
