#include "apps/weft/client.hpp"
#include "apps/weft/commands.hpp"
#include "apps/weft/page.hpp"
#include "apps/weft/terminal.hpp"
#include "core/base/text.hpp"

namespace weft::cli {
namespace {

constexpr std::size_t most_status_rows = 20;

std::string shown_uptime(std::uint64_t seconds) {
  const auto clock =
      fmt::format("{}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
  return seconds < 86'400 ? clock : counted(seconds / 86'400, "day") + " and " + clock;
}

std::string shown_subnet(const std::string& state) {
  if (state == "up") return toned(Tone::good, "up");
  if (state == "not_up") return toned(Tone::bad, "not fully up");
  return state == "not_managed" ? "managed by another SM" : toned(Tone::warning, state);
}

void show_managers(const Json& status, std::ostream& out) {
  Table table({"PORT", "GUID", "LID", "ROLE", "PRIORITY", "MEMBER", "LAG", "NOTE"}, "  ");
  for (const Json& each : status.at("managers")) {
    const bool is_local = each.at("local");
    const bool is_cut = !is_local && !each.at("member").is_null() && !each.at("connected");
    const bool differs = !each.at("differences").empty();
    std::string note = is_local ? "this SM" : "";
    if (differs) note = "differs in " + shown_list(each.at("differences"));
    if (is_cut) note = "no cluster link";
    const Json& lag = each.at("lag_seconds");
    table.add({shown_place(each.at("port")), shown(each, "port_guid"), shown(each, "lid"),
               shown(each, "role"), shown(each, "priority"), shown(each, "member"),
               lag.is_null() ? "-" : fmt::format("{:.3f} s", lag.get<double>()), note},
              is_cut || differs ? Tone::warning : Tone::plain);
  }
  out << "\nSubnet managers:\n";
  table.print(out);
}

void show_status(const Json& status, std::ostream& out) {
  const auto row = [&](std::string_view name, const std::string& text) {
    out << fmt::format("{:<9}{}\n", name, text);
  };
  row("Daemon", fmt::format("{}; Weft {}, running for {}", shown(status, "role"),
                            shown(status, "release"), shown_uptime(status.at("uptime_seconds"))));
  row("Subnet", shown_subnet(shown(status, "subnet")));
  if (const Json& fabric = status.at("fabric"); !fabric.is_null()) {
    row("Fabric",
        fmt::format("{}, {}, {}", counted(fabric.at("switches"), "switch", "switches"),
                    counted(fabric.at("hosts"), "host"), counted(fabric.at("links"), "link")));
  }
  if (!status.at("engine").is_null())
    row("Routing", shown(status, "engine") + (status.at("qos") ? ", QoS on" : ", QoS off"));
  std::string sweeps =
      shown(status, "generation") + (status.at("sweeping") ? ", one under way" : "");
  if (const Json& last = status.at("last_up"); !last.is_null()) {
    sweeps += fmt::format("; last brought up at {}Z, in {:.3f} s and {}",
                          shown(last, "time").substr(0, 19), last.at("seconds").get<double>(),
                          counted(last.at("smps"), "SMP"));
  }
  row("Sweeps", sweeps);
  if (const auto keys = status.value("inherited_keys", std::vector<std::string>()); !keys.empty()) {
    row("Policy", fmt::format("the last master's, until a reload; this member's files differ in {}",
                              fmt::join(keys, ", ")));
  }
  for (const Json& stall : status.value("stuck", Json::array())) {
    const std::string stage = stall.at("stage").is_null() ? "" : " in " + shown(stall, "stage");
    row("Was stuck", fmt::format("the {} actor{}, at {}; restarted", shown(stall, "actor"), stage,
                                 shown(stall, "time")));
  }
  for (const Json& drain : status.at("drains")) {
    row("Drained", drain.contains("node")
                       ? shown_place(drain.at("node"))
                       : shown_place(drain.at("port")) + " to " + shown_place(drain.at("peer")));
  }
  for (const Json& file : status.value("unstored", Json::array())) {
    row("Storage", toned(Tone::bad, fmt::format("cannot write {}: {}", shown(file, "path"),
                                                shown(file, "cause"))));
  }
  show_managers(status, out);
  if (!status.at("problems").empty()) {
    Table problems({"Problems:"});
    for (const Json& text : status.at("problems")) problems.add({"  " + shown(text)}, Tone::bad);
    problems.print(out << '\n', most_status_rows);
  }
  if (!status.at("faults").empty())
    link_table(status.at("faults"), "  ").print(out << "\nLinks to look at:\n", most_status_rows);
}

Exit run_status(const Invocation& invocation) {
  Json request = request_for("status", invocation);
  if (invocation.has("html")) request["map"] = true;
  Json status = Client(invocation, request).answer("asking");
  if (write_page(invocation, "status", status)) print_answer(invocation, status, show_status);
  return status.at("problems").empty() ? Exit::success : Exit::negative_answer;
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .options = {html_option, socket_option},
          .summary = "Show the daemon's role, the subnet's state and faulty links.",
          .details =
              "In a cluster it also shows each member, and for how long it has lacked a change.\n"
              "The exit status is 1 if the subnet is not fully up.\n",
          .examples = {"weft status", "weft status --html fabric.html", "weft status --json"},
          .run = run_status};
}

}  // namespace weft::cli
