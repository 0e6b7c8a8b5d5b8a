#include <filesystem>

#include "apps/weft/client.hpp"
#include "apps/weft/commands.hpp"
#include "apps/weft/jobs.hpp"
#include "apps/weft/page.hpp"
#include "apps/weft/qos.hpp"
#include "apps/weft/terminal.hpp"
#include "control/answers/plan_answer.hpp"
#include "core/base/text.hpp"

namespace weft::cli {
namespace {

constexpr std::size_t most_plan_rows = 20;
constexpr std::size_t most_places_named = 8;

std::string some_places(const Json& places) {
  std::string text;
  for (std::size_t at = 0; at < std::min(places.size(), most_places_named); ++at)
    text += (at == 0 ? "" : ", ") + shown_place(places[at]);
  if (places.size() > most_places_named)
    text += fmt::format(" and {} more", places.size() - most_places_named);
  return text;
}

void show_figures(const Json& plan, std::ostream& out) {
  if (plan.at("after").is_null()) return;
  Table table({"", "BEFORE", "AFTER"}, "  ");
  for (const auto& [name, member] : {std::pair{"Engine", "engine"},
                                     {"Switches", "switches"},
                                     {"Host ports", "hosts"},
                                     {"Links", "links"},
                                     {"Bisection bandwidth", "bandwidth"},
                                     {"Routes on the busiest link", "worst_link_load"},
                                     {"Mean hops", "mean_hops"}}) {
    const auto cell = [&, key = member](const Json& side) {
      Json value = side.is_null() ? side : side.at(key);
      if (std::string_view(key) == "hosts" && !side.is_null())
        value = value.get<unsigned>() - side.value("aggregation_nodes", 0U);
      return std::string_view(key) == "bandwidth" ? shown_share(value) : shown(value);
    };
    table.add({name, cell(plan.at("before")), cell(plan.at("after"))});
  }
  table.print(out << '\n');
}

void show_loops(const Json& loops, std::ostream& out) {
  for (const Json& loop : loops) {
    out << "\nCredit loop in the routes of " << shown(loop, "engine") << ":\n";
    for (const Json& port : loop.at("cycle"))
      out << fmt::format("  {} on VL {} waits for\n", shown_place(port), shown(port, "vl"));
    if (!loop.at("cycle").empty())
      out << "  " << shown_place(loop.at("cycle").front()) << " again\n";
  }
}

void show_path_changes(const Json& plan, std::ostream& out) {
  if (plan.at("paths").empty()) return;
  Table table({"QUERY", "PAIRS", "BEFORE", "AFTER", "SUCH AS", "BECAUSE OF"}, "  ");
  const auto answer = [](const Json& sl) { return sl.is_null() ? "no path" : "SL " + shown(sl); };
  for (const Json& change : plan.at("paths")) {
    std::string query;
    for (const auto& item : change.at("query").items())
      query += (query.empty() ? "" : " ") + item.key() + "=" + shown(item.value());
    table.add({query.empty() ? "plain" : query, shown(change, "pairs"), answer(change.at("before")),
               answer(change.at("after")),
               shown_place(change.at("source")) + " to " + shown_place(change.at("destination")),
               shown(change, "reason")},
              change.at("after").is_null() ? Tone::bad : Tone::plain);
  }
  table.print(out << "\nPaths that change:\n", most_plan_rows);
}

void show_memberships(const Json& changes, std::ostream& out) {
  if (changes.empty()) return;
  Table table({"PARTITION", "P_KEY", "BEFORE", "AFTER", "PORTS"}, "  ");
  for (const Json& change : changes) {
    table.add({shown(change, "partition"), shown(change, "pkey"), shown(change, "before"),
               shown(change, "after"), some_places(change.at("ports"))});
  }
  table.print(out << "\nMemberships that change:\n", most_plan_rows);
}

void show_cost(const Json& plan, std::ostream& out) {
  if (plan.at("smps").is_null()) return;
  out << '\n';
  if (const Json& routes = plan.at("routes"); !routes.is_null() && routes.at("entries") != 0) {
    out << fmt::format("Routes: {}; {} on {}\n", shown(routes, "origin"),
                       counted(routes.at("entries"), "entry changes", "entries change"),
                       counted(routes.at("switches"), "switch", "switches"));
  }
  std::string sets;
  for (const auto& item : plan.at("smps").at("sets").items())
    sets += fmt::format("{}{} {}", sets.empty() ? ": " : ", ", shown(item.value()), item.key());
  out << "SMPs: " << counted(plan.at("smps").at("total"), "Set") << sets << '\n';
  if (!plan.at("paths_exact"))
    out << "The fabric is large, so paths were compared for a sample of its pairs of hosts.\n";
}

void show_takeover(const Json& takeover, std::ostream& out) {
  out << "\nIf this SM became master:\n";
  for (const Json& change : takeover.at("settings")) {
    out << fmt::format("  {} would change on {}: {}\n", shown(change, "setting"),
                       counted(change.at("ports").size(), "port"), some_places(change.at("ports")));
  }
  if (takeover.at("settings").empty()) out << "  No port would get another LID or setting.\n";
  if (!takeover.at("differences").empty())
    out << "  Its files differ from the master's in " << shown_list(takeover.at("differences"))
        << ".\n";
  out << (takeover.at("has_state")
              ? "  It has the master's state, so hosts would keep their groups and services.\n"
              : "  It has no copy of the master's state, so hosts would have to register again.\n")
      << "  A standby reads no LFT, P_Key or QoS table, so those are not compared.\n";
}

void show_plan(const Json& plan, std::ostream& out) {
  show_diagnostics(plan.at("diagnostics"), out);
  out << (plan.at("safe")
              ? toned(Tone::good,
                      plan.value("loss_allowed", false) || !plan.at("lost_hosts").empty()
                          ? "Safe: only the allowed paths are lost, and no credit loop forms."
                          : "Safe: no host loses a path, and no credit loop forms.")
              : toned(Tone::bad, "Not safe:"))
      << '\n';
  for (const Json& text : plan.at("problems")) out << "  " << toned(Tone::bad, shown(text)) << '\n';
  for (const Json& text : plan.at("warnings"))
    out << "  " << toned(Tone::warning, "warning: " + shown(text)) << '\n';
  for (const auto& [name, member] :
       {std::pair{"Host ports", "lost_hosts"}, {"Switches", "lost_switches"}}) {
    if (!plan.at(member).empty())
      out << fmt::format("\n{} cut off: {}\n", name, some_places(plan.at(member)));
  }
  for (const Json& loss : plan.value("lost_joins", Json::array()))
    out << fmt::format("\nCould not join {}: {}\n", shown(loss, "mgid"),
                       some_places(loss.at("ports")));
  show_loops(plan.at("credit_loops"), out);
  show_figures(plan, out);
  show_share_changes(plan.value("qos", Json()), out);
  show_path_changes(plan, out);
  show_memberships(plan.at("memberships"), out);
  show_planned_jobs(plan, out);
  show_cost(plan, out);
  if (const Json left = plan.value("capacity", Json()); !left.is_null() && left.at("share") < 1)
    out << "Capacity: " << shown_capacity(left) << '\n';
  if (plan.contains("takeover")) show_takeover(plan.at("takeover"), out);
}

Json plan_request(const Invocation& invocation) {
  Json request = request_for("plan", invocation,
                             {"reload", "config", "partitions", "qos-policy", "routing-engine",
                              "reroute", "takeover", "job"});
  add_pattern(invocation, request);
  for (const char* list : {"fail", "drain", "disable", "enable", "release"}) {
    if (invocation.has(list)) request[list] = invocation.values(list);
  }
  if (invocation.has("allow-loss")) request["allow_loss"] = invocation.values("allow-loss");
  if (invocation.has("html")) request["map"] = true;
  return request;
}

Json plan_at_daemon(const Invocation& invocation, Json request) {
  if (invocation.has("base-config"))
    throw Refused("bad_request", "--base-config needs --topology: a daemon is its own base");
  // The daemon reads the files, from a folder of its own.
  for (const char* file : {"config", "partitions", "qos_policy"}) {
    if (request.contains(file))
      request[file] = std::filesystem::absolute(request[file].get<std::string>()).string();
  }
  return Client(invocation, request).answer("planning");
}

Json plan_from_file(const Invocation& invocation, const Json& request) {
  if (invocation.has("reload") || invocation.has("takeover") || invocation.has("socket"))
    throw Refused(
        "bad_request",
        "--topology plans without a daemon, so without --reload, --takeover and --socket");
  std::optional<std::string> base;
  if (invocation.has("base-config")) base = invocation.value("base-config");
  return control::plan_for_file(invocation.value("topology"), base,
                                control::Request(control::to_line(request)));
}

Exit run_plan(const Invocation& invocation) {
  const Json request = plan_request(invocation);
  Json plan = invocation.has("topology") ? plan_from_file(invocation, request)
                                         : plan_at_daemon(invocation, request);
  if (write_page(invocation, "plan", plan)) print_answer(invocation, plan, show_plan);
  return plan.at("safe") ? Exit::success : Exit::negative_answer;
}

}  // namespace

Command plan_command() {
  return {
      .name = "plan",
      .options = {{"fail", "TARGET", "Lose the cable of NODE/PORT, or all of NODE. Repeatable."},
                  {"drain", "TARGET", "Drain a link or a switch. Repeatable."},
                  {"disable", "TARGET", "Disable a port. Repeatable."},
                  {"enable", "TARGET", "Enable a disabled port. Repeatable."},
                  {"release", "TARGET", "End a link's quarantine. Repeatable."},
                  {"reroute", "", "Compute all routes afresh."},
                  {"job", "HOSTLIST", "Add a job on these hosts."},
                  pattern_option,
                  {"takeover", "", "On a standby: it becomes the master."},
                  {"reload", "", "Use the daemon's files as they are now."},
                  {"allow-loss", "PARTITION",
                   "Its members may lose their paths in it. Repeatable."},
                  {"config", "FILE", "Use this opensm.conf, and the files that it names."},
                  {"partitions", "FILE", "Use this partition file."},
                  {"qos-policy", "FILE", "Use this QoS policy."},
                  {"routing-engine", "NAMES", "Use these engines."},
                  {"topology", "FABRIC", "Ask no daemon: use a capture or a generated topology."},
                  {"base-config", "FILE", "With --topology, the opensm.conf to compare with."},
                  html_option,
                  socket_option},
      .summary = "Show what a change or a fault would do, without making it.",
      .details =
          "It runs the daemon's own stages as a dry run, and shows lost hosts, credit loops, "
          "changed\n"
          "SLs and memberships, bandwidth, and the SMPs needed. The exit status is 0 if that is\n"
          "safe, and 1 if a host or a path would be lost, a credit loop would form, an engine\n"
          "would refuse the fabric, or the files have errors.\n",
      .examples = {"weft plan --fail spine-2", "weft plan --qos-policy new.conf --html plan.html",
                   "weft plan --topology site.topo --base-config old.conf --config opensm.conf"},
      .run = run_plan};
}

}  // namespace weft::cli
