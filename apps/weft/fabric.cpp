// The commands about a fabric's equipment and cabling.

#include <filesystem>

#include "apps/weft/client.hpp"
#include "apps/weft/commands.hpp"
#include "apps/weft/terminal.hpp"
#include "control/answers/cabling_answer.hpp"
#include "control/answers/inventory_answer.hpp"
#include "core/base/source_text.hpp"
#include "core/base/text.hpp"

namespace weft::cli {
namespace {

void show_servers(const Json& answer, std::ostream& out) {
  Table table({"SERVER", "PORT", "PORT GUID", "LID", "RAIL", "CABLED TO", "GB/S"});
  for (const Json& server : answer.at("servers")) {
    for (const Json& port : server.at("ports")) {
      table.add({shown(server, "name"), shown_place(port), shown(port, "port_guid"),
                 shown(port, "lid"), shown(port, "rail"), shown_place(port.at("peer")),
                 shown(port, "gbps")});
    }
  }
  table.print(out);
}

void show_switches(const Json& answer, std::ostream& out) {
  Table table({"SWITCH", "GUID", "LID", "TIER", "TO HOSTS", "TO SWITCHES", "CHASSIS", "NOTE"});
  for (const Json& each : answer.at("switches")) {
    table.add({shown_place(each), shown(each, "guid"), shown(each, "lid"), shown(each, "tier"),
               shown(each, "host_links"), shown(each, "switch_links"),
               shown_place(each.at("chassis")), each.at("drained") ? "drained" : ""});
  }
  table.print(out);
}

Exit list_equipment(const Invocation& invocation, std::string_view command,
                    void (*show)(const Json&, std::ostream&)) {
  Json request = request_for(command, invocation);
  if (!invocation.operands.empty()) request["node"] = invocation.operands.front();
  print_answer(invocation, Client(invocation, request).answer("asking"), show);
  return Exit::success;
}

/// The state of the file that the command names in place of a daemon.
control::FabricState named_fabric(const Invocation& invocation) {
  if (invocation.has("socket") || invocation.has("accept"))
    throw Refused("bad_request",
                  "with FABRIC no daemon is asked, so leave out --socket and --accept");
  return control::state_of_file(invocation.operands.front());
}

void show_cabling(const Json& answer, std::ostream& out) {
  show_diagnostics(answer.at("diagnostics"), out);
  const Json& findings = answer.at("findings");
  show_findings(findings, out);
  const std::string count = counted(findings.size(), "finding");
  if (answer.contains("accepted")) {
    out << fmt::format("Accepted: {} are the expected cabling now{}.\n",
                       counted(answer.at("accepted"), "cable"),
                       findings.empty() ? "" : ", which settles the " + count + " above");
  } else if (answer.at("basis") == "first_seen") {
    out << fmt::format("{}. No cabling is expected: `weft cabling --accept` stores today's.\n",
                       findings.empty() ? "Nothing is found wrong" : count);
  } else {
    const std::string basis =
        answer.at("file").is_null() ? "the accepted cabling" : shown(answer, "file");
    out << (findings.empty() ? toned(Tone::good, "The fabric agrees with " + basis + ".")
                             : fmt::format("{} against {}.", count, basis))
        << '\n';
  }
}

Exit run_cabling(const Invocation& invocation) {
  if (invocation.has("accept") && invocation.has("expect"))
    throw Refused("bad_request", "--accept stores the fabric as it is, and takes no --expect");
  Json request =
      request_for(invocation.has("accept") ? "accept_cabling" : "cabling", invocation, {"expect"});
  Json answer;
  if (!invocation.operands.empty()) {
    answer = report_cabling(named_fabric(invocation), control::Request(control::to_line(request)));
  } else {
    // The daemon reads the file, from a folder of its own.
    if (invocation.has("expect"))
      request["expect"] = std::filesystem::absolute(invocation.value("expect")).string();
    answer = Client(invocation, request).answer("comparing");
  }
  print_answer(invocation, answer, show_cabling);
  const bool is_well = answer.contains("accepted") || answer.at("findings").empty();
  return is_well ? Exit::success : Exit::negative_answer;
}

Exit run_topology(const Invocation& invocation) {
  Json request = request_for("topology", invocation, {"format", "nodes"});
  if (!invocation.has("format"))
    request["format"] = invocation.wants_json() ? "json" : "ibnetdiscover";
  for (const std::string& keys : invocation.values("labels")) {
    for (const std::string_view key : split(keys, ",")) request["labels"].push_back(key);
  }
  const Json answer =
      invocation.operands.empty()
          ? Client(invocation, request).answer("asking")
          : Json::parse(export_topology(named_fabric(invocation),
                                        control::Request(control::to_line(request))));
  print_answer(invocation, answer, [](const Json& whole, std::ostream& out) {
    // The text is printable but for its tabs and line ends.
    out << (whole.contains("text") ? whole.at("text").get<std::string>()
                                   : control::to_line(whole) + '\n');
  });
  return Exit::success;
}

}  // namespace

Command servers_command() {
  return {
      .name = "servers",
      .operands = {"[NODE]"},
      .options = {socket_option},
      .summary = "List the servers with their adapters and rails.",
      .details = "NODE is a name, a glob or a host list. A switch gives the servers on it.\n",
      .examples = {"weft servers 'gpu[01-08]'", "weft servers leaf-3"},
      .run = [](const Invocation& call) { return list_equipment(call, "servers", show_servers); }};
}

Command switches_command() {
  return {.name = "switches",
          .operands = {"[NODE]"},
          .options = {socket_option},
          .summary = "List the switches with their tiers and chassis.",
          .details = "NODE is a name, a glob or a host list.\n",
          .examples = {"weft switches", "weft switches 'spine-*'"},
          .run = [](const Invocation& call) {
            return list_equipment(call, "switches", show_switches);
          }};
}

Command cabling_command() {
  return {.name = "cabling",
          .operands = {"[FABRIC]"},
          .options = {{"expect", "FILE", "Compare with this capture or NDT file."},
                      {"accept", "", "Store the fabric as it is as the expected one."},
                      socket_option},
          .summary = "Find cables that are missing, in the wrong port or slow.",
          .details =
              "It compares the fabric with --expect, or else with the daemon's\n"
              "expected_topology_file, or else with the accepted cabling. FABRIC is a capture to\n"
              "check in place of the daemon's fabric. The exit status is 1 if anything is found.\n",
          .examples = {"weft cabling --expect site.topo", "weft cabling --accept",
                       "weft cabling today.topo --expect plan.csv"},
          .run = run_cabling};
}

Command topology_command() {
  return {.name = "topology",
          .operands = {"[FABRIC]"},
          .options = {{"format", "FORMAT", "By default ibnetdiscover."},
                      {"nodes", "NODE", "For a scheduler: only these servers."},
                      {"labels", "KEYS", "For Kubernetes: the labels, from the leaves up."},
                      socket_option},
          .summary = "Write the topology for Slurm, Kubernetes, Graphviz or a simulator.",
          .details =
              "FORMAT is slurm, slurm-block, kubernetes, ibnetdiscover, dot or json. FABRIC is a\n"
              "capture or a generated topology to use in place of the daemon's fabric.\n",
          .examples = {"weft topology --format slurm > topology.conf",
                       "weft topology site.topo --format dot | dot -Tsvg > site.svg"},
          .run = run_topology};
}

}  // namespace weft::cli
