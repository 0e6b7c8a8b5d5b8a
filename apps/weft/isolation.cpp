// The command that says who can reach whom.

#include "apps/weft/client.hpp"
#include "apps/weft/commands.hpp"
#include "apps/weft/terminal.hpp"
#include "core/base/text.hpp"
#include "core/inspect/inventory/host_list.hpp"

namespace weft::cli {
namespace {

constexpr std::size_t widest_host_list = 48;
constexpr std::size_t most_port_faults = 50;

/// As a host list, or as a count if that would be long.
std::string shown_hosts(const Json& ports) {
  std::vector<std::string> names;
  for (const Json& port : ports) {
    const std::string name = shown(port, "name");
    names.push_back(name.substr(0, name.find(' ')));
  }
  if (names.empty()) return "-";
  const std::string list = format_host_list(std::move(names));
  return list.size() <= widest_host_list ? list : counted(ports.size(), "port");
}

void show_held_partitions(const Json& answer, std::ostream& out) {
  Table table({"PARTITION", "P_KEY", "FULL", "LIMITED"});
  for (const Json& each : answer.at("partitions")) {
    table.add({shown(each, "name"), shown(each, "pkey"), shown_hosts(each.at("full")),
               shown_hosts(each.at("limited"))});
  }
  table.print(out);
  out << "A full member reaches all of its partition, and a limited one only the full members.\n";
}

void show_reach(const Json& answer, std::ostream& out) {
  out << fmt::format("{} reaches {}.\n", shown_place(answer.at("host")),
                     counted(answer.at("reaches").size(), "other port"));
  Table table({"PORT", "THROUGH"}, "  ");
  for (const Json& each : answer.at("reaches"))
    table.add({shown_place(each.at("port")), shown_list(each.at("pkeys"))});
  if (!answer.at("reaches").empty()) table.print(out);
}

void show_risks(const Json& risks, const char* heading, std::ostream& out) {
  if (risks.empty()) return;
  Table table({"RISK", heading, "FINDING"});
  for (const Json& each : risks) {
    const bool opens = each.at("opens");
    table.add({opens ? "open" : "minor",
               each.contains("port") ? shown_place(each.at("port")) : shown(each, "option"),
               shown(each, "text")},
              opens ? Tone::bad : Tone::plain);
  }
  table.print(out << '\n', most_port_faults);
}

void show_isolation(const Json& answer, std::ostream& out) {
  answer.contains("host") ? show_reach(answer, out) : show_held_partitions(answer, out);
  show_risks(answer.at("ports"), "PORT", out);
  show_risks(answer.at("settings"), "OPTION", out);
  out << '\n'
      << (answer.at("isolated") ? toned(Tone::good, "No host can reach more than it was granted.")
                                : toned(Tone::bad, "The fabric is open."))
      << '\n';
  if (!answer.at("ports").empty()) out << "`weft sweep --full` writes the ports again.\n";
}

Exit run_isolation(const Invocation& invocation) {
  Json request = request_for("isolation", invocation);
  if (!invocation.operands.empty()) request["node"] = invocation.operands.front();
  const Json answer = Client(invocation, request).answer("reading the ports");
  print_answer(invocation, answer, show_isolation);
  return answer.at("isolated") ? Exit::success : Exit::negative_answer;
}

}  // namespace

Command isolation_command() {
  return {.name = "isolation",
          .operands = {"[HOST]"},
          .options = {socket_option},
          .summary = "Read the keys back from the devices, and say who can reach whom.",
          .details =
              "It changes nothing. The exit status is 1 if a port or an option leaves the fabric\n"
              "open. With HOST, it lists the ports which that host can reach.\n",
          .examples = {"weft isolation", "weft isolation host-12"},
          .run = run_isolation};
}

}  // namespace weft::cli
