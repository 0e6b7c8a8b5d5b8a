// The command that makes and changes partitions at run time.

#include "apps/weft/client.hpp"
#include "apps/weft/commands.hpp"
#include "apps/weft/terminal.hpp"

namespace weft::cli {
namespace {

constexpr std::size_t most_members_shown = 40;

std::string edit_headline(const Json& answer) {
  const bool is_dry = answer.at("dry_run");
  std::string_view outcome = is_dry ? "would be changed" : "is changed";
  if (answer.at("deleted")) outcome = is_dry ? "would be deleted" : "is deleted";
  if (answer.at("created")) outcome = is_dry ? "would be created" : "is created";
  if (!answer.at("changed")) outcome = "is as it was";
  return fmt::format("Partition {} ({}) {}.\n", shown(answer, "name"), shown(answer, "pkey"),
                     outcome);
}

void show_edit(const Json& answer, std::ostream& out) {
  out << edit_headline(answer);
  Table table({"CHANGE", "PORT GUID", "PORT"}, "  ");
  for (const char* change : {"added", "removed"}) {
    for (const Json& member : answer.at(change)) {
      const Json& port = member.at("port");
      table.add({change, shown(member, "guid"),
                 port.is_null() ? "not in the fabric" : shown_place(port)});
    }
  }
  if (!answer.at("added").empty() || !answer.at("removed").empty())
    table.print(out, answer.at("dry_run") ? SIZE_MAX : most_members_shown);
  for (const Json& warning : answer.at("warnings"))
    out << toned(Tone::warning, "Warning: ") << shown(warning) << '\n';
  for (const Json& fault : answer.at("faults"))
    out << toned(Tone::bad, "The change may be lost: ") << shown(fault) << '\n';
  if (answer.at("owed").empty()) return;
  out << toned(Tone::bad, "These ports have not acknowledged their P_Key tables")
      << ", and the daemon keeps trying:\n";
  for (const Json& port : answer.at("owed")) out << "  " << shown_place(port) << '\n';
}

Exit run_partition(const Invocation& invocation) {
  Json request =
      request_for("partition", invocation,
                  {"pkey", "limited", "index0", "ipoib", "mtu", "rate", "sl", "dry-run"});
  if (invocation.has("no-ipoib")) {
    if (invocation.has("ipoib")) throw Refused("bad_request", "give --ipoib or --no-ipoib");
    request["ipoib"] = false;
  }
  request["action"] = invocation.operands[0];
  request["partition"] = invocation.operands[1];
  if (invocation.operands.size() > 2) request["ports"] = invocation.operands[2];
  // Under sudo the daemon would see only root.
  if (const char* user = std::getenv("SUDO_USER")) request["owner"] = user;
  const Json answer = Client(invocation, request).answer("writing P_Key tables");
  print_answer(invocation, answer, show_edit);
  return answer.at("owed").empty() && answer.at("faults").empty() ? Exit::success
                                                                  : Exit::done_in_part;
}

}  // namespace

Command partition_command() {
  return {
      .name = "partition",
      .operands = {"ACTION", "NAME", "[PORTS]"},
      .options = {{"pkey", "P_KEY", "With create: by default the highest that is free."},
                  {"limited", "", "Make the ports limited members, not full ones."},
                  {"index0", "", "Put the key first in the ports' tables."},
                  {"no-ipoib", "", "With create or set: have no IPoIB broadcast group."},
                  {"ipoib", "", "With set: have one again."},
                  {"mtu", "BYTES", "That group's MTU: 2048, the default, or 4096."},
                  {"rate", "GBPS", "That group's rate; by default 10."},
                  {"sl", "SL", "The SL of the partition's paths; by default 0."},
                  {"dry-run", "", "Say what would change, and change nothing."},
                  socket_option},
      .summary = "Make or change a partition at run time.",
      .details =
          "ACTION is create, add, remove, set or delete. NAME may be a P_Key instead. PORTS is a\n"
          "list of port GUIDs, names, globs or Slurm host lists, with commas between. A GUID that\n"
          "is not in the fabric gets its key when it appears. The exit status is 1 if the change\n"
          "is refused, and 3 if it is not stored, not replicated, or not yet in some port.\n",
      .examples = {"weft partition create blue 'gpu[01-16]' --pkey 0x10",
                   "weft partition add blue 0x0002c903000e0b72 --dry-run",
                   "weft partition remove blue gpu03", "weft partition delete blue"},
      .run = run_partition};
}

}  // namespace weft::cli
