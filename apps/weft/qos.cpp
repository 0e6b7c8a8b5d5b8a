#include "apps/weft/qos.hpp"

#include "apps/weft/client.hpp"
#include "apps/weft/commands.hpp"
#include "core/base/text.hpp"

namespace weft::cli {
namespace {

constexpr std::size_t most_shortfall_rows = 20;

std::string shown_percent(const Json& part) {
  return fmt::format("{:.1f}%", 100 * part.get<double>());
}

std::vector<std::string> grant_cells(const Json& group, const Json& grant) {
  const std::string least = shown_percent(grant.at("least"));
  const std::string most = shown_percent(grant.at("most"));
  const Json& asked = grant.at("asked");
  const Json& wait = grant.at("wait_packets");
  std::string note = grant.at("low_latency") ? "low latency" : "";
  if (!grant.at("together_with").empty())
    note += (note.empty() ? "" : "; ") +
            ("on some links with SL " + shown_list(grant.at("together_with")));
  return {shown_list(group.at("classes")),
          shown(grant, "sl"),
          asked.is_null() ? "-"
                          : fmt::format("{}{:.0f}%", grant.at("low_latency") ? "<= " : "",
                                        100 * asked.get<double>()),
          least == most ? least : least + " to " + most,
          shown_percent(grant.at("guaranteed")),
          wait.is_null() ? "for ever" : counted(wait, "packet"),
          note};
}

void show_grants(const Json& qos, std::ostream& out, const std::string& indent) {
  if (!qos.at("enabled")) {
    out << indent << "QoS is off, so the ports keep the tables that they have.\n";
    return;
  }
  Table table({"PORTS", "SL", "ASKED", "SHARE", "GUARANTEED", "LONGEST WAIT", "NOTE"}, indent);
  for (const Json& group : qos.at("shares")) {
    for (const Json& grant : group.at("sls")) table.add(grant_cells(group, grant));
  }
  table.print(out);
}

void show_shortfalls(const Json& qos, std::ostream& out, std::size_t most) {
  const std::size_t count = qos.at("shortfall_count");
  if (count == 0) return;
  Table table({"FROM", "TO", "VLS", "ENTRIES", "MTU", "BECAUSE"}, "  ");
  for (const Json& link : qos.at("shortfalls")) {
    table.add({shown_place(link.at("port")), shown_place(link.at("peer")), shown(link, "vls"),
               shown(link, "entries"), shown(link, "mtu"), shown(link, "reason")},
              Tone::warning);
  }
  table.print(out << '\n' << counted(count, "port falls", "ports fall") << " short:\n", most);
  if (const std::size_t listed = qos.at("shortfalls").size(); listed < count)
    out << "  and " << count - listed << " more\n";
}

template <std::size_t most>
void show_qos(const Json& qos, std::ostream& out) {
  show_grants(qos, out, "");
  show_shortfalls(qos, out, most);
}

Exit run_qos(const Invocation& invocation) {
  const Json answer = Client(invocation, request_for("qos", invocation, {})).answer("asking");
  print_answer(invocation, answer,
               invocation.has("all") ? &show_qos<SIZE_MAX> : &show_qos<most_shortfall_rows>);
  return answer.at("shortfall_count") == 0 ? Exit::success : Exit::negative_answer;
}

}  // namespace

void show_share_changes(const Json& qos, std::ostream& out) {
  if (qos.is_null()) return;
  const Json& before = qos.at("before");
  const Json& after = qos.at("after");
  // Links may come and go, and leave the shares as they are.
  const auto figures = [](const Json& side) {
    Json sls = Json::array();
    for (const Json& group : side.at("shares")) sls.push_back(group.at("sls"));
    return sls;
  };
  if (before.is_null() ? !after.at("enabled")
                       : figures(before) == figures(after) &&
                             before.at("shortfall_count") >= after.at("shortfall_count"))
    return;
  if (!before.is_null()) show_grants(before, out << "\nShares before:\n", "  ");
  show_grants(after, out << "\nShares after:\n", "  ");
  show_shortfalls(after, out, most_shortfall_rows);
}

Command qos_command() {
  return {.name = "qos",
          .options = {{"all", "", "List every port that falls short."}, socket_option},
          .summary = "Show what each SL gets of a busy link, and where that falls short.",
          .details =
              "SHARE holds while the SLs of the table are busy, but for the low-latency one.\n"
              "GUARANTEED holds while that is busy too. The exit status is 1 if a link does not\n"
              "give an SL what qos_shares asks for, or gives an SL in use nothing.\n",
          .examples = {"weft qos", "weft qos --all"},
          .run = run_qos};
}

}  // namespace weft::cli
