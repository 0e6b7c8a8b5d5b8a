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
               each.value("lost", false) ? "lost" : shown(each, "role"), shown(each, "priority"),
               shown(each, "member"),
               lag.is_null() ? "-" : fmt::format("{:.3f} s", lag.get<double>()), note},
              is_cut || differs ? Tone::warning : Tone::plain);
  }
  out << "\nSubnet managers:\n";
  table.print(out);
}

std::string shown_fabric(const Json& fabric) {
  const std::size_t inside = fabric.value("aggregation_nodes", 0U);
  return fmt::format("{}, {}{}, {}", counted(fabric.at("switches"), "switch", "switches"),
                     counted(fabric.at("hosts").get<std::size_t>() - inside, "host port"),
                     inside == 0 ? "" : ", " + counted(inside, "aggregation node"),
                     counted(fabric.at("links"), "link"));
}

std::string shown_note(const Json& row) {
  const auto part = [&](const char* lead, const char* member) {
    return row.value(member, Json()).is_null() ? "" : lead + shown(row, member);
  };
  const Json since = row.value("since", Json());
  return part(", by ", "owner") + (since.is_null() ? "" : " since " + shown_time(since)) +
         part(": ", "reason");
}

void show_row(std::ostream& out, std::string_view name, const std::string& text) {
  out << fmt::format("{:<9}{}\n", name, text);
}

// A daemon of the first release gives none of the members that have defaults here.

void show_maintenance(const Json& status, std::ostream& out) {
  for (const Json& drain : status.at("drains")) {
    const std::string place = drain.contains("node") ? shown_place(drain.at("node"))
                                                     : shown_place(drain.at("port")) + " to " +
                                                           shown_place(drain.at("peer"));
    show_row(out, "Drained",
             place + (drain.value("present", true) ? "" : " (off)") + shown_note(drain));
  }
  for (const Json& port : status.value("disabled_ports", Json()))
    show_row(out, "Disabled",
             shown_place(port.at("port")) + (port.at("in_force") ? "" : " (not yet)") +
                 shown_note(port));
  if (const Json capacity = status.value("capacity", Json());
      !capacity.is_null() && capacity.at("share") < 1)
    show_row(out, "Capacity", shown_capacity(capacity));
}

void show_faults(const Json& status, std::ostream& out) {
  Table nodes({"NODE", "FAULT", "LINKS", "SINCE"}, "  ");
  bool has_nodes = false;
  for (const auto& [list, fault] :
       {std::pair{"lost_switches", "lost switch"}, {"silent_nodes", "does not answer"}}) {
    for (const Json& node : status.value(list, Json())) {
      nodes.add({shown_place(node), fault, shown(node, "links"), shown_time(node.at("since"))},
                Tone::bad);
      has_nodes = true;
    }
  }
  if (has_nodes) nodes.print(out << "\nNodes to look at:\n", most_status_rows);
  Json links = Json::array();
  for (const Json& link : status.at("faults")) {
    if (!link.contains("cause") && link.at("state") != "drained" && link.at("state") != "disabled")
      links.push_back(link);
  }
  if (!links.empty())
    link_table(links, "  ").print(out << "\nLinks to look at:\n", most_status_rows);
  if (const Json cabling = status.value("cabling", Json());
      !cabling.is_null() && !cabling.at("findings").empty())
    show_findings(cabling.at("findings"), out << "\nCabling:\n", "  ", most_status_rows);
}

void show_status(const Json& status, std::ostream& out) {
  const auto row = [&](std::string_view name, const std::string& text) {
    show_row(out, name, text);
  };
  row("Daemon", fmt::format("{}; Weft {}, running for {}", shown(status, "role"),
                            shown(status, "release"), shown_uptime(status.at("uptime_seconds"))));
  row("Subnet", shown_subnet(shown(status, "subnet")));
  for (const Json& text : status.value("degradations", Json()))
    row("Degraded", toned(Tone::warning, shown(text)));
  if (!status.at("fabric").is_null()) row("Fabric", shown_fabric(status.at("fabric")));
  if (!status.at("engine").is_null())
    row("Routing", shown(status, "engine") +
                       (status.value("routes_adopted", false)
                            ? ", with routes adopted from the fabric (`weft reroute` replaces them)"
                            : "") +
                       (status.at("qos") ? ", QoS on" : ", QoS off"));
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
  show_maintenance(status, out);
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
  if (const Json lacks = status.value("lacking", Json::array()); !lacks.empty()) {
    Table lacking({"Lacking in devices:"});
    for (const Json& text : lacks) lacking.add({"  " + shown(text)}, Tone::warning);
    lacking.print(out << '\n');
  }
  show_faults(status, out);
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
          .summary = "Show the daemon's role, the subnet's state and its faults.",
          .details =
              "In a cluster it also shows each member, and for how long it has lacked a change.\n"
              "The exit status is 1 if the subnet is not fully up. A degraded subnet is up.\n",
          .examples = {"weft status", "weft status --html fabric.html", "weft status --json"},
          .run = run_status};
}

}  // namespace weft::cli
