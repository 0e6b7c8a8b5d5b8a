// The commands that list what the daemon knows.

#include "apps/weft/client.hpp"
#include "apps/weft/commands.hpp"
#include "apps/weft/terminal.hpp"

namespace weft::cli {
namespace {

constexpr CommandOption members_option{"members", "", "List the members too."};
constexpr std::string_view about_names =
    "A node goes by its description, the first word of that, its short name, its GUID or a LID.\n"
    "A glob or a Slurm host list, such as 'gpu[01-08]', gives all that it fits.\n";

Exit list(const Invocation& invocation, std::string_view command,
          void (*show)(const Json&, std::ostream&)) {
  Json request = request_for(command, invocation, {"faults", "members"});
  if (!invocation.operands.empty())
    request[command == "port" ? "port" : "node"] = invocation.operands.front();
  print_answer(invocation, Client(invocation, request).answer("asking"), show);
  return Exit::success;
}

void show_nodes(const Json& answer, std::ostream& out) {
  Table table({"NAME", "GUID", "TYPE", "LID", "PORTS", "LINKS", "NOTE"});
  for (const Json& node : answer.at("nodes")) {
    Json lids = Json::array();
    for (const Json& port : node.at("end_ports")) lids.push_back(port.at("lid"));
    std::string note = node.at("drained") ? "drained" : "";
    if (node.contains("part_of")) note = "part of " + shown_place(node.at("part_of"));
    table.add({shown_place(node), shown(node, "guid"), shown(node, "type"), shown_list(lids),
               shown(node, "ports"), shown(node, "links"), note});
  }
  table.print(out);
}

void show_links(const Json& answer, std::ostream& out) {
  link_table(answer.at("links")).print(out);
}

/// Empty for what the device has acknowledged.
std::string shown_state(const Json& object, const char* member) {
  const std::string state = object.value(member, "acknowledged");
  if (state == "intended") return " (intended, not acknowledged)";
  if (state == "revoked") return " (revoked, but still held)";
  return state == "refused" ? " (refused by the device, not in force)" : "";
}

std::string shown_membership(const Json& member) {
  return (member.at("full") ? "full" : "limited") + shown_state(member, "state");
}

void show_port_tables(const Json& port, std::ostream& out) {
  if (port.contains("pkeys") && !port.at("pkeys").empty()) {
    Table table({"INDEX", "P_KEY", "PARTITION", "MEMBER"}, "  ");
    for (const Json& key : port.at("pkeys")) {
      table.add({shown(key, "index"), shown(key, "pkey"), shown(key, "partition"),
                 shown_membership(key)});
    }
    table.print(out << "\nP_Keys:\n");
  }
  if (port.contains("sl2vl")) {
    Table table({"VL OF SL 0 TO 15", "FROM PORTS"}, "  ");
    for (const Json& map : port.at("sl2vl"))
      table.add({shown_list(map.at("vls")), shown_list(map.at("inputs"))});
    table.print(out << "\nSL2VL" << shown_state(port, "sl2vl_state") << ":\n");
  }
  if (!port.contains("arbitration")) return;
  const Json& arbitration = port.at("arbitration");
  Table table({"VL", "HIGH", "LOW", "SHARE"}, "  ");
  for (const Json& vl : arbitration.at("vls")) {
    table.add({shown(vl, "vl"), shown(vl, "high_weight"), shown(vl, "low_weight"),
               shown_share(vl.at("share"))});
  }
  table.print(out << "\nArbitration, with a high limit of " << shown(arbitration, "high_limit")
                  << shown_state(port, "arbitration_state") << ":\n");
}

void show_one_port(const Json& port, std::ostream& out) {
  out << fmt::format("Port   {}, GUID {}\nLID    {}, LMC {}\nState  {}\n",
                     shown_place(port.at("port")), shown(port, "port_guid"), shown(port, "lid"),
                     shown(port, "lmc"), shown(port, "state"));
  if (!port.at("peer").is_null()) {
    out << fmt::format("Link   to {}: {} Gb/s on {} lanes{}, MTU {}, {} VLs\n",
                       shown_place(port.at("peer")), shown(port, "gbps"), shown(port, "lanes"),
                       port.value("slow", false) ? " (slow)"
                       : port.at("narrow")       ? " (narrow)"
                                                 : "",
                       shown(port, "mtu"), shown(port, "vls"));
  }
  show_port_tables(port, out);
}

void show_partitions(const Json& answer, std::ostream& out) {
  Table table({"NAME", "P_KEY", "SL", "IPOIB", "FULL", "LIMITED", "DECLARED AT"});
  Table members({"PARTITION", "PORT", "MEMBER"});
  bool has_members = false;
  std::size_t intended = 0;
  std::size_t revoked = 0;
  for (const Json& each : answer.at("partitions")) {
    intended += each.value("intended", 0U);
    revoked += each.value("revoked", 0U);
    table.add({shown(each, "name"), shown(each, "pkey"), shown(each, "sl"), shown(each, "ipoib"),
               shown(each, "full"), shown(each, "limited"),
               each.value("run_time", false) ? "run time" : shown_location(each.at("where"))});
    for (const Json& guid : each.value("absent", Json())) {
      members.add({shown(each, "name"), shown(guid), "not in the fabric"});
      has_members = true;
    }
    for (const Json& port : each.value("members", Json())) {
      members.add({shown(each, "name"), shown_place(port), shown_membership(port)});
      has_members = true;
    }
  }
  table.print(out);
  if (intended + revoked > 0) {
    const std::string note = fmt::format(
        "Memberships that ports have not acknowledged: {} granted, which are not counted above, "
        "and {} revoked, which still are.",
        intended, revoked);
    out << '\n' << toned(Tone::warning, note) << '\n';
  }
  if (has_members) members.print(out << '\n');
}

std::string shown_join_state(unsigned state) {
  Json names = Json::array();
  for (const char* name : {"full", "non-member", "send-only", "send-only full"}) {
    if ((state & 1) != 0) names.push_back(name);
    state >>= 1;
  }
  return shown_list(names);
}

void show_groups(const Json& answer, std::ostream& out) {
  Table table({"MGID", "MLID", "P_KEY", "SL", "MTU", "GB/S", "DECLARED", "MEMBERS"});
  Table members({"MGID", "PORT", "GUID", "JOINED AS"});
  bool has_members = false;
  for (const Json& each : answer.at("groups")) {
    table.add({shown(each, "mgid"), fmt::format("{:#x}", each.at("mlid").get<unsigned>()),
               shown(each, "pkey"), shown(each, "sl"), shown(each, "mtu"), shown(each, "gbps"),
               shown(each, "declared"), shown(each, "member_count")});
    for (const Json& port : each.value("members", Json())) {
      members.add({shown(each, "mgid"), shown_place(port), shown(port, "member_guid"),
                   shown_join_state(port.at("join_state"))});
      has_members = true;
    }
  }
  table.print(out);
  if (has_members) members.print(out << '\n');
}

}  // namespace

Command nodes_command() {
  return {.name = "nodes",
          .operands = {"[NODE]"},
          .options = {socket_option},
          .summary = "List the nodes with their GUIDs and LIDs.",
          .details = about_names,
          .examples = {"weft nodes", "weft nodes lid:12"},
          .run = [](const Invocation& call) { return list(call, "nodes", show_nodes); }};
}

Command links_command() {
  return {.name = "links",
          .operands = {"[NODE]"},
          .options = {{"faults", "", "Only those that are down, out of use, slow or narrow."},
                      socket_option},
          .summary = "List the links, or one node's.",
          .details = about_names,
          .examples = {"weft links --faults", "weft links leaf-3"},
          .run = [](const Invocation& call) { return list(call, "links", show_links); }};
}

Command port_command() {
  return {.name = "port",
          .operands = {"PORT"},
          .options = {socket_option},
          .summary = "Show a port's link, P_Keys, SL2VL maps and arbitration.",
          .details = "PORT is NODE/NUMBER. A host with one cable needs no number.\n",
          .examples = {"weft port leaf-3/7", "weft port host-12"},
          .run = [](const Invocation& call) { return list(call, "port", show_one_port); }};
}

Command partitions_command() {
  return {.name = "partitions",
          .operands = {"[NODE]"},
          .options = {members_option, socket_option},
          .summary = "List the partitions, or those that a node is in.",
          .details = about_names,
          .examples = {"weft partitions host-12", "weft partitions --members"},
          .run = [](const Invocation& call) { return list(call, "partitions", show_partitions); }};
}

Command groups_command() {
  return {.name = "groups",
          .operands = {"[NODE]"},
          .options = {members_option, socket_option},
          .summary = "List the multicast groups, or those that a node has joined.",
          .details = about_names,
          .examples = {"weft groups --members", "weft groups host-12"},
          .run = [](const Invocation& call) { return list(call, "groups", show_groups); }};
}

}  // namespace weft::cli
